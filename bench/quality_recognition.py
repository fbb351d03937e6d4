"""Recognition on queries never seen in building, beside nearest neighbours on pixels and on jets.

    python bench/quality_recognition.py views COIL_FOLDER
    python bench/quality_recognition.py rings COIL_FOLDER
    python bench/quality_recognition.py hemispheres CAPTURE...
    python bench/quality_recognition.py scenes LINEMOD_FOLDER

Prints one JSON object per test.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import queries as harder
from PIL import Image
from queries import Query

import jetview as jv
from jetview.geometry.camera import turn_between
from jetview.views.loading import object_names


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
    report(test, queries=len(queries), **results)


def report(test, **figures):
    print(json.dumps({"test": test} | figures), flush=True)


def percent(values):
    return round(100 * float(np.mean(values)), 1)


def strangers(test, objects, queries, sizes, verify=True):
    """Galleries of each size take their turn, and every object's queries are put to them."""
    names, random = list(objects), np.random.default_rng(0)
    for size in sizes:
        known, unknown = [], []
        for first in range(0, len(names), size):
            gallery = jv.Gallery({name: objects[name] for name in names[first : first + size]})
            others = [query for query in queries if query.name not in gallery.names]
            chosen = random.permutation(len(others))[: len(queries) * size // len(names) // 2]
            for query in (query for query in queries if query.name in gallery.names):
                match = gallery.recognize(query.image, 0, verify)
                known.append(match.score * (match.name == query.name))
            unknown += [gallery.recognize(others[i].image, 0, verify).score for i in chosen]
        accepted = {
            f"strangers named % with {share}% of known accepted": percent(
                np.array(unknown) >= np.quantile(known, 1 - share / 100)
            )
            for share in (95, 99)
        }
        figures = {
            "known accepted %": percent(np.array(known) >= 0.5),
            "strangers named %": percent(np.array(unknown) >= 0.5),
        }
        report(
            test,
            size=size,
            verify=verify,
            queries=[len(known), len(unknown)],
            **figures,
            **accepted,
        )


def rolled(gallery, queries):
    random, right = np.random.default_rng(0), []
    started = time.perf_counter()
    for query in (harder.turned(query, random.uniform(10, 350)) for query in queries):
        match = gallery.recognize(query.image)
        miss = (
            abs((match.roll - query.roll + 180) % 360 - 180) if match.name == query.name else np.nan
        )
        right.append(miss)
    report(
        "turned by any angle",
        queries=len(right),
        ms=round(1e3 * (time.perf_counter() - started) / len(right), 1),
        **{
            "named %": percent(np.isfinite(right)),
            "within 1 degree %": percent(np.array(right) < 1),
        },
    )


def ring_queries(sets):
    return [
        [Query(n, np.squeeze(v.capture.frames[i].read(1)[0]), v.pan[i]) for i in range(len(v))]
        for n, v in sets.items()
    ]


def views(folder):
    sets = {name: jv.load_views(folder, name) for name in object_names(folder)}
    frames = ring_queries(sets)
    for count in (4, 8):
        step = len(frames[0]) // count
        gallery = jv.Gallery({name: views[::step] for name, views in sets.items()})
        unseen = [q for ring in frames for i, q in enumerate(ring) if i % step]
        compare(f"{count} views", gallery, [q for ring in frames for q in ring[::step]], unseen)
    strangers(
        "8 views",
        {name: views[::step] for name, views in sets.items()},
        unseen[::13],
        [len(sets) // 2],
    )


def rings(folder):
    sets = {name: jv.load_views(folder, name) for name in object_names(folder)}
    frames = ring_queries(sets)
    models = {name: jv.build_model(harder.even_frames(views), 12) for name, views in sets.items()}
    gallery, odd = jv.Gallery(models), [q for ring in frames for q in ring[1::2]]
    compare("12-sample models", gallery, [q for ring in frames for q in ring[::6]], odd)
    rolled(gallery, odd[::3])
    strangers("models", models, odd[::5], [1, 2])
    for verify in (True, False):
        strangers("models", models, odd[::3], [len(models) // 2], verify)
    copies = {f"{name}{'+' * copy}": model for copy in range(10) for name, model in models.items()}
    with tempfile.TemporaryDirectory() as scratch:
        jv.Gallery(copies).save(path := Path(scratch, "copies.jvg"))
        Image.fromarray(odd[0].image).save(picture := Path(scratch, "query.png"))
        command = [sys.executable, "-m", "jetview", "recognize", picture, "--gallery", path]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds, loaded = round(time.perf_counter() - started, 2), jv.load_gallery(path)
        for query in odd[::3]:
            loaded.recognize(query.image)
        ms = score(loaded.recognize, odd[::3])["ms"]
        report("ten copies of each", first_answer_seconds=seconds, ms=ms, bytes=path.stat().st_size)


def hemispheres(folders):
    models, known, clean, random = {}, [], [], np.random.default_rng(7)
    for folder in folders:
        views, name = jv.load_views(folder), folder.name
        models[name] = jv.build_model(views[::2])
        known += [
            Query(name, views[views.nearest(*pose)].image, *pose) for pose in models[name].samples
        ]
        clean += [
            Query(name, views[int(i)].image, views.pan[i], views.tilt[i])
            for i in random.choice(np.flatnonzero(views.tilt < 80)[1::2], 36, replace=False)
        ]
    gallery = jv.Gallery(models)
    compare("36-sample models", gallery, known, clean)
    rolled(gallery, clean)
    hard = [query._replace(image=harder.hardened(query.image, random)) for query in clean[1::2]]
    compare("shifted, scaled, a quarter hidden, on clutter", gallery, [], hard)
    for verify in (True, False):
        strangers("on clutter", models, hard, [len(models) // 2], verify)


def scenes(folder):
    """Each object that is at least 85% visible is sought with a gallery of itself alone, and of all."""
    truths = harder.scene_truths(folder)
    names = sorted({name for objects in truths.values() for name in objects})
    models = {name: jv.build_model(jv.load_views(folder / name)) for name in names}
    for wanted in [*([name] for name in names), names]:
        gallery, places, turns, times = (
            jv.Gallery({name: models[name] for name in wanted}),
            [],
            [],
            [],
        )
        for path, objects in truths.items():
            if not (visible := [n for n in wanted if n in objects and objects[n][1] >= 0.85]):
                continue
            image, started = np.asarray(Image.open(path)), time.perf_counter()
            matches = (
                gallery.recognize_all(image) if len(wanted) > 1 else [gallery.recognize(image)]
            )
            times.append(time.perf_counter() - started)
            for name in visible:
                match = next((match for match in matches if match.name == name), None)
                places.append(match and bool(harder.overlap(match.box, objects[name][0]) > 0.5))
                turns += (
                    [turn_between(match.camera.rotation, objects[name][2])] if places[-1] else []
                )
        figures = {"found": places.count(True), "in the wrong place": places.count(False)}
        figures |= {
            "median degrees off": round(float(np.median(turns)), 1),
            "ms": round(1e3 * np.median(times)),
        }
        report(" and ".join(wanted), visible=len(places), **figures)


if __name__ == "__main__":
    kind, *paths = sys.argv[1], *map(Path, sys.argv[2:])
    {"views": views, "rings": rings, "scenes": scenes}.get(kind, hemispheres)(
        paths if kind == "hemispheres" else paths[0]
    )
