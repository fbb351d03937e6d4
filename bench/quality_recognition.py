"""Recognition on queries never seen in building, beside nearest neighbours on pixels and on jets.

    python bench/quality_recognition.py rings COIL_FOLDER
    python bench/quality_recognition.py hemispheres CAPTURE QUERIES [CAPTURE QUERIES ...]

QUERIES is a capture of the same object at other poses. Prints one JSON object per test.
"""

import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import queries as harder

import jetview as jv
from jetview.views.loading import object_names


class Query(NamedTuple):
    name: str
    image: np.ndarray
    pan: float
    tilt: float | None = None


class NearestNeighbour:
    def __init__(self, known, describe):
        self.known, self.describe = known, describe
        self.table = np.array([self.vector(query.image) for query in known])

    def vector(self, image):
        vector = self.describe(jv.to_grey(image)).ravel()
        return vector / np.linalg.norm(vector)

    def recognize(self, image):
        found = self.known[(self.table @ self.vector(image)).argmax()]
        return jv.Match(found.name, 1, found.pan, found.tilt)


def plain_jets(image):
    grid = np.mgrid[4 : image.shape[1] : 8, 4 : image.shape[0] : 8].reshape(2, -1).T
    return np.sqrt(np.abs(jv.GaborBank().jets(image, grid, "constant", threads=1)))


def pose_error(match, query):
    if match.name != query.name:
        return 180
    pan = abs((match.pan - query.pan + 180) % 360 - 180)
    return pan if query.tilt is None else max(pan, abs(match.tilt - query.tilt))


def score(recognize, queries):
    started = time.perf_counter()
    matches = [recognize(query.image) for query in queries]
    return {
        "ms": round(1e3 * (time.perf_counter() - started) / len(queries), 2),
        "correct %": round(
            100 * np.mean([m.name == q.name for m, q in zip(matches, queries, strict=True)]), 1
        ),
        "median pose error": round(float(np.median(list(map(pose_error, matches, queries)))), 2),
    }


def compare(test, gallery, known, queries):
    results = {"jetview": score(gallery.recognize, queries)}
    if known:
        for name, describe in {"pixels": np.asarray, "plain jets": plain_jets}.items():
            results[name] = score(NearestNeighbour(known, describe).recognize, queries)
    print(json.dumps({"test": test, "queries": len(queries)} | results), flush=True)


def leave_half_out(objects, queries, **options):
    """Both halves take their turn. The margin is between the scores that 5% of each kind cross."""
    known, unknown = [], []
    for half in (0, 1):
        gallery = jv.Gallery(dict(list(objects.items())[half::2]))
        for query in queries:
            match = gallery.recognize(query.image, **options)
            (known if query.name in gallery.names else unknown).append(
                (match.name, query.name, match.score)
            )
    margin = np.quantile([s for *_, s in known], 0.05) - np.quantile([s for *_, s in unknown], 0.95)
    result = {
        "known accepted %": round(100 * np.mean([found == name for found, name, _ in known]), 1),
        "unknown refused %": round(100 * np.mean([found is None for found, *_ in unknown]), 1),
        "margin": round(margin, 3),
    }
    print(
        json.dumps({"test": "half left out", "queries": len(queries), **options} | result),
        flush=True,
    )


def rings(folder):
    sets = {name: jv.load_views(folder, name) for name in object_names(folder)}
    frames = [
        [Query(n, v.capture.frames[i].read(1)[0], v.pan[i]) for i in range(len(v))]
        for n, v in sets.items()
    ]
    for count in (4, 8):
        step = len(frames[0]) // count
        gallery = jv.Gallery({name: views[::step] for name, views in sets.items()})
        unseen = [q for ring in frames for i, q in enumerate(ring) if i % step]
        compare(f"{count} views", gallery, [q for ring in frames for q in ring[::step]], unseen)
    models = {name: jv.build_model(harder.even_frames(views), 12) for name, views in sets.items()}
    odd = [q for ring in frames for q in ring[1::2]]
    compare("12-sample models", jv.Gallery(models), [q for ring in frames for q in ring[::6]], odd)
    copies = {f"{name}{'+' * copy}": model for copy in range(10) for name, model in models.items()}
    print(
        json.dumps(
            {
                "test": "ten copies of each",
                "ms": score(jv.Gallery(copies).recognize, odd[::3])["ms"],
            }
        )
    )
    for verify in (True, False):
        leave_half_out(models, odd[::3], verify=verify)


def hemispheres(folders):
    models, known, clean = {}, [], []
    for capture, others in zip(folders[::2], folders[1::2], strict=True):
        views, name = jv.load_views(capture), capture.name
        models[name] = jv.build_model(views)
        known += [
            Query(name, views[views.nearest(*pose)].image, *pose) for pose in models[name].samples
        ]
        views = jv.load_views(others)
        clean += [
            Query(name, views[i].image, views.pan[i], views.tilt[i])
            for i in range(len(views))
            if views.pan[i] and views.tilt[i]
        ]
    gallery, random = jv.Gallery(models), np.random.default_rng(7)
    compare("36-sample models", gallery, known, clean)
    hard = [query._replace(image=harder.hardened(query.image, random)) for query in clean[1::2]]
    compare("shifted, scaled, a quarter hidden, on clutter", gallery, [], hard)
    print(
        json.dumps(
            {"test": "the same without the operator"}
            | score(lambda image: gallery.recognize(image, verify=False), hard)
        )
    )
    for verify in (True, False):
        leave_half_out(models, clean[::4], verify=verify)
        leave_half_out(models, hard[::2], verify=verify)


if __name__ == "__main__":
    kind, *paths = sys.argv[1:]
    rings(Path(paths[0])) if kind == "rings" else hemispheres([Path(path) for path in paths])
