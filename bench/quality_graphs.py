"""Elastic graph matching beside SIFT with a RANSAC similarity, on one thread.

    python bench/quality_graphs.py

Twenty landmarks in each of five patches are sought in 640 x 480 clutter, at any roll, at sizes from
0.6 to 1.7 and under other lighting. Prints one JSON object per case and method.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from quality_models import report

import jetview as jv

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import scenes

TRIALS = 8
CASES = {  # pixels of bending, and the scene's options
    "rigid": (0, {}),
    "bent by 3 pixels": (3, {}),
    "bent by 5 pixels": (5, {}),
    "a third hidden": (2, {"hidden": 0.33}),
    "noise of 20": (2, {"noise": 20}),
}
cv2.setNumThreads(1)


def with_jetview(patch, points):
    graph = jv.Graph.from_image(patch, points)
    return lambda picture: jv.match_graph(graph, picture, threads=1).points


def with_sift(patch, points):
    sift = cv2.SIFT_create()
    known, known_looks = sift.detectAndCompute(patch, None)

    def find(picture):
        seen, looks = sift.detectAndCompute(picture, None)
        pairs = cv2.BFMatcher().knnMatch(known_looks, looks, 2)
        good = [a for a, b in pairs if a.distance < 0.8 * b.distance]
        places = np.array([(known[m.queryIdx].pt, seen[m.trainIdx].pt) for m in good])
        motion = (
            cv2.estimateAffinePartial2D(*places.transpose(1, 0, 2).copy())[0]
            if len(good) > 1
            else None
        )
        return 0 * points if motion is None else points @ motion[:, :2].T + motion[:, 2]

    return find


def measure(method, bending, options):
    random, misses, seconds = np.random.default_rng(0), [], []
    for name in scenes.SUBJECTS:
        patch, points = scenes.subject(name)
        find = method(patch, points)
        for _ in range(TRIALS):
            size, roll = np.exp(random.uniform(-0.5, 0.53)), random.uniform(-180, 180)
            other = scenes.bent(patch, points, random, bending)
            picture, truth = scenes.scene(*other, random, size, roll, **options)
            started = time.perf_counter()
            found = find(picture)
            seconds.append(time.perf_counter() - started)
            misses.append(np.median(np.hypot(*(found - truth).T)) / size)
    found = np.array(misses) < 8
    return {
        "ms": 1000 * np.median(seconds),
        "found": found.mean(),
        "median px": np.median(np.array(misses)[found]),
    }


if __name__ == "__main__":
    for case, arguments in CASES.items():
        for name, method in (("jetview", with_jetview), ("SIFT", with_sift)):
            report(f"{case}, {name}", measure(method, *arguments))
