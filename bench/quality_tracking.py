"""Tracking on real and on hard motion, beside OpenCV's PyrLK with its defaults, on one thread.

    python bench/quality_tracking.py [FOLDER]

The folder holds .npz files with two `frames`, the true `flow_256ths`, and where that is `known`.
The points are the first frame's corners. Prints one JSON object per case and tracker.
"""

import argparse
import sys
import timeit
from functools import partial
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from quality_models import report

import jetview as jv

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import motions

cv2.setNumThreads(1)


def with_jetview(frames, points):
    tracks = jv.track(frames, points, threads=1)
    return tracks.points[-1], tracks.valid[-1]


def with_pyr_lk(frames, points):
    points, valid = np.float32(points), np.ones(len(points), bool)
    for before, now in pairwise(frames):
        points, status, _ = cv2.calcOpticalFlowPyrLK(before, now, points, None)
        valid &= status[:, 0] > 0
    return points, valid


TRACKERS = {"jetview": with_jetview, "PyrLK": with_pyr_lk}


def measure(frames, truth):
    """Each tracker's figures in the last frame. They take turns, so that both meet the same machine."""
    calls = [partial(tracker, frames, truth[0]) for tracker in TRACKERS.values()]
    rounds = 15 if len(frames) == 2 else 3
    seconds = np.min([[timeit.timeit(call, number=1) for call in calls] for _ in range(rounds)], 0)
    seen = ~np.isnan(truth[-1, :, 0])
    for call, own in zip(calls, seconds, strict=True):
        found, valid = call()
        errors = np.hypot(*(found - truth[-1])[valid & seen].T)
        figures = {"ms": 1000 * own, "kept": valid[seen].mean()}
        if len(errors):
            figures |= {"median px": np.median(errors), "over 1 px": np.mean(errors > 1)}
        yield figures if seen.all() else figures | {"covered but kept": valid[~seen].mean()}


def compare(name, frames, truth):
    results = list(measure(frames, truth))
    for tracker, figures in zip(TRACKERS, results, strict=True):
        report(f"{name}, {tracker}", figures)
    return results


def stereo_pair(count):
    left, right, disparity = skimage.data.stereo_motorcycle()
    frames = [cv2.cvtColor(own, cv2.COLOR_RGB2GRAY) for own in (left, right)]
    points = motions.corners(frames[0], count, np.isfinite(disparity))
    x, y = points.astype(int).T
    return frames, np.array([points, points - np.outer(disparity[y, x], [1, 0])])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    for count in (300, 1000) if folder else ():
        pairs = [
            compare(f"{file.stem}, {count}", *motions.real_pair(file, count))
            for file in sorted(folder.glob("*.npz"))
        ]
        for tracker, own in zip(TRACKERS, zip(*pairs, strict=True), strict=True):
            report(
                f"mean, {count}, {tracker}", {key: np.mean([f[key] for f in own]) for key in own[0]}
            )
    compare("motorcycle", *stereo_pair(1000))
    compare("the toy, turning", *motions.turning_toy())
    compare("camera, blurred by motion", *motions.blurred())
    for name, make in motions.hard_cases().items():
        compare(name, *make())
