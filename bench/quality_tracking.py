"""Tracking on real motion, beside OpenCV's PyrLK, on one thread.

    python bench/quality_tracking.py FOLDER

The folder holds .npz files with two `frames`, the true `flow_256ths`, and where that is `known`.
The points are the first frame's corners. Prints one JSON object per pair and tracker.
"""

import argparse
import timeit
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from quality_models import report
from view_peers import grey

import jetview as jv

CORNERS = 1000
cv2.setNumThreads(1)


def with_jetview(frames, points):
    tracks = jv.track(frames, points, threads=1)
    return tracks.points[1], tracks.valid[1]


def with_pyr_lk(frames, points):
    found, status, _ = cv2.calcOpticalFlowPyrLK(*frames, points, None)
    return found, status[:, 0] > 0


def measure(pair, tracker):
    frames = [grey(frame) for frame in pair["frames"]]
    points = cv2.goodFeaturesToTrack(frames[0], CORNERS, 0.01, 5, mask=np.uint8(pair["known"]))[
        :, 0
    ]
    x, y = points.astype(int).T
    found, valid = tracker(frames, points)
    errors = np.hypot(*(found - points - pair["flow_256ths"][y, x] / 256)[valid].T)
    seconds = min(timeit.repeat(partial(tracker, frames, points), number=1, repeat=9))
    return {
        "ms": 1000 * seconds,
        "kept": valid.mean(),
        "median px": np.median(errors),
        "over 1 px": np.mean(errors > 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    files = sorted(parser.parse_args().folder.glob("*.npz"))
    for name, tracker in (("jetview", with_jetview), ("PyrLK", with_pyr_lk)):
        results = [measure(np.load(file), tracker) for file in files]
        for file, result in zip(files, results, strict=True):
            report(f"{file.stem}, {name}", result)
        report(f"mean, {name}", {key: np.mean([own[key] for own in results]) for key in results[0]})
