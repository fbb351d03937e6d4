"""Fits the weights that turn a trial's measures into its score, and writes them into the package.

    python bench/calibrate_recognition.py DATA HEMISPHERE... [--keep FOLDER]

DATA holds `coil-100`, `spins` and `linemod`, and each HEMISPHERE is a dense capture of one object.
Procedural toys, which resemble each other closely, stand for the near misses of a large gallery.
The tests use none of these objects, and COIL-20 is left for `quality_recognition.py` to measure on.
"""

import argparse
import json
import pickle
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import queries as harder
from PIL import Image
from queries import Query
from scipy.optimize import minimize
from scipy.special import expit

import jetview as jv
from jetview.pictures.layers import as_picture, to_picture
from jetview.recognition.scores import WEIGHTS_FILE, doubt_of
from jetview.views.loading import object_names

TOY_SEEDS, SPINS = range(1000, 1010), ("dresser", "heel", "pewter-shoe")
QUERIES_EACH, RIGHT_POSE = 12, 25  # degrees
# How much a wrong match weighs beside a right one. Views that are far apart cannot both refuse
# strangers and know their own object, and are taken to be asked about the latter.
STRANGER_WEIGHT = {"lifted": 8, "plain": 400, "cluttered": 1.5, "resembling": 0.03}
COLOURS = {"cast", "tint", "partial_tint", "hue"}
WIDE_GAP, WIDE_GAP_WEIGHT = 60, 0.002  # degrees between labelled views
TURNED_WEIGHT = 0.1  # a third of these pictures are turned, and far fewer of real ones
REAL_SHARE = 0.5  # of the weight of cluttered trials, which real scenes get
# More of these can only speak against a match, and more of those only for it.
AGAINST = "texture_conflict stray_texture exposure shading cast tint"
AGAINST += " textured_mismatch partial_tint silhouette clutter distance hue rolled"
FOR = "agreement partial_agreement faint_agreement perfection texture_match partial_match"
FOR += " change gap outline weak_outline sighting"


class Row(NamedTuple):
    kind: str
    evidence: dict
    is_right: bool
    name: str
    is_real: bool = False
    is_variant: bool = False


def pictures_of(name, views, random):
    """Some of the views, alone on black and at most 160 pixels across."""
    for view in (views[int(i)] for i in random.choice(len(views), QUERIES_EACH)):
        picture = Image.fromarray(to_picture(view.layers))
        side = max(picture.size)
        picture = picture.crop(
            (0, (picture.height - side) // 2, side, (picture.height + side) // 2)
        )
        picture.thumbnail((160, 160))
        yield Query(name, np.asarray(picture), rotation=view.camera.rotation)


def studied(source):
    """An object's model, two sets of a few views, and queries that none of these holds."""
    name, load, samples = source
    views, random = load(), np.random.default_rng(list(name.encode()))
    known, others = views[::2], views[1::2]
    level = known[np.abs(known.tilt - known.tilt[known.nearest(0, 15)]) < 2]
    few = [level[[level.nearest(pan) for pan in range(0, 360, step)]] for step in (90, 45)]
    beside = others[np.abs(others.tilt - level.tilt[0]) < 8]
    queries = [
        list(pictures_of(name, own, random)) for own in (others, beside if len(beside) else others)
    ]
    return name, jv.build_model(known, samples, threads=1), few, queries


def toy(seed):
    return jv.Toy(seed).views(48, 1 + 4 * (seed % 2))


def sources(data, hemispheres):
    for path in hemispheres:
        yield path.name, partial(jv.load_views, path), 36
    for name in object_names(data / "coil-100"):
        yield name, partial(jv.load_views, data / "coil-100", name), 12
    for name in SPINS:
        yield name, partial(jv.load_views, data / "spins" / name), 12
    for seed in TOY_SEEDS:
        yield f"toy {seed}", partial(toy, seed), 12 + 18 * (seed % 2)


def is_vivid(image):
    return image.ndim == 3 and np.ptp(image, axis=2)[image.max(2) > 30].mean() > 35


def variations(query, random):
    """As it is, as another camera and light show it, and turned; and in other colours, as a stranger."""
    if query.image.ndim == 3 and random.random() < 0.4:
        query = query._replace(image=np.asarray(Image.fromarray(query.image).convert("L")))
    yield query
    relit = harder.photographed(harder.white_balanced(query.image, random), random)
    yield query._replace(image=relit)
    yield harder.turned(
        query._replace(image=relit if random.random() < 0.5 else query.image),
        random.uniform(10, 350),
    )
    if is_vivid(query.image) and random.random() < 0.7:
        other = harder.recoloured(query.image, random.uniform(60, 300))
        yield Query(None, harder.white_balanced(other, random), variant_of=query.name)
    if random.random() < 0.2:
        yield Query(None, harder.plain_shape(random))


def varied(queries, random):
    return (own for query in queries for own in variations(query, random))


def rows_of(trials, query):
    """Of the object's own trials, only the best counts, and none at a wrong pose."""
    own = [trial for trial in trials if trial.match.name == query.name]
    best = max(own, key=lambda trial: trial.evidence.get("partial_agreement", 0), default=None)
    for trial in trials:
        kind, evidence, match = trial
        if match.name != query.name:
            is_variant = match.name == query.variant_of
            if not is_variant or evidence.get("partial_agreement", 1) > 0.8:
                yield Row(kind, evidence, False, match.name, is_variant=is_variant)
            continue
        apart = np.degrees(np.arccos(np.clip(match.camera.rotation[2] @ query.rotation[2], -1, 1)))
        roll = abs((match.roll - query.roll + 180) % 360 - 180)
        if trial is best and roll < RIGHT_POSE and (apart < RIGHT_POSE or kind == "resembling"):
            yield Row(kind, evidence, True, match.name)


def tried(objects, half):
    """Every object's queries on a gallery of half of them."""
    random, rows = np.random.default_rng(half), []
    known = objects[half::2]
    gallery = jv.Gallery({name: model for name, model, *_ in known}, threads=1)
    by_views = [jv.Gallery({name: few[i] for name, _, few, _ in known}, threads=1) for i in (0, 1)]
    for name, _, _, (anywhere, level) in objects:
        for query in varied(level, random):
            trials = by_views[random.integers(2)].trials(as_picture(query.image), scene=False)
            rows += rows_of(sorted(trials, key=lambda own: own.evidence["distance"])[:1], query)
        for query in varied(anywhere, random):
            rows += rows_of(gallery.trials(as_picture(query.image), scene=False), query)
            if random.random() < (0.6 if name in gallery.names else 0.25):
                behind = harder.black if random.random() < 0.3 else harder.clutter
                hidden = random.choice([0, 0.25, 0.25] if name in gallery.names else [0, 0, 0.25])
                scene = harder.hardened(query.image, random, hidden_share=hidden, behind=behind)
                if query.image.ndim == 2:
                    scene = np.asarray(Image.fromarray(scene).convert("L"))
                rows += rows_of(gallery.trials(as_picture(scene), lifted=False), query)
    return rows


def tried_in_scenes(folder, half):
    scenes = harder.scene_truths(folder)
    names = sorted({name for truths in scenes.values() for name in truths})
    gallery = jv.Gallery(
        {n: jv.build_model(jv.load_views(folder / n), threads=1) for n in names}, threads=1
    )
    rows = []
    for path, truths in list(scenes.items())[half::2]:
        for kind, evidence, match in gallery.trials(np.asarray(Image.open(path)), is_thorough=True):
            box, visible, _ = truths.get(match.name, ((0, 0, 1, 1), 0, None))
            overlap = harder.overlap(match.box, box)
            if overlap < 0.3 or (overlap > 0.6 and visible > 0.7):
                rows.append(Row(kind, evidence, overlap > 0.5, match.name, True))
    return rows


def fitted(rows, others):
    """Shapes are told from those of strangers, and colours from those of an object's variants.
    For colours, the `others` count too if they have the same measures."""
    shapes = [row for row in rows if not row.is_variant]
    measures = next(filter(None, (COLOURS & row.evidence.keys() for row in rows)))
    colours = [
        r for r in rows + others if (r.is_right or r.is_variant) and measures <= r.evidence.keys()
    ]
    return {
        "shape": regression(
            shapes, sorted(shapes[0].evidence.keys() - COLOURS), STRANGER_WEIGHT[rows[0].kind]
        ),
        "colour": regression(colours, sorted(measures), 1),
    }


def regression(rows, names, wrong_weight):
    """Logistic, with a slight ridge on the standardised measures."""
    values = np.array([[row.evidence[name] for name in names] for row in rows])
    is_right, is_real = (
        np.array([getattr(row, key) for row in rows]) for key in ("is_right", "is_real")
    )
    weights = np.where(is_right, 1.0, wrong_weight)
    is_wide = np.array([row.evidence.get("gap", 0) > np.log(WIDE_GAP) for row in rows])
    weights[is_wide & ~is_right & ("gap" in names)] = WIDE_GAP_WEIGHT
    weights[is_right & np.array([row.evidence.get("rolled", 0) > 0 for row in rows])] *= (
        TURNED_WEIGHT
    )
    if (is_real & is_right).any():
        weights[is_real] *= (
            REAL_SHARE / (1 - REAL_SHARE) * (is_right & ~is_real).sum() / (is_right & is_real).sum()
        )
    mean, spread = values.mean(0), values.std(0) + 1e-3
    standard = np.column_stack([(values - mean) / spread, np.ones(len(rows))])

    def loss(factors):
        odds, ridge = standard @ factors, np.r_[factors[:-1], 0]
        misfit = weights @ (np.logaddexp(0, odds) - is_right * odds)
        return misfit + ridge @ ridge / 2, (weights * (expit(odds) - is_right)) @ standard + ridge

    bounds = [
        (0 if name in FOR.split() else None, 0 if name in AGAINST.split() else None)
        for name in [*names, "bias"]
    ]
    *factors, bias = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    factors = np.array(factors) / spread
    weights = dict(
        zip(["bias", *names], np.r_[bias - factors @ mean, factors].round(3).tolist(), strict=True)
    )
    return {name: weight for name, weight in weights.items() if weight or name == "bias"}


def validated(rows, others):
    """Each object's trials, scored by weights that were fitted without them."""
    scores = np.empty(len(rows))
    for name in {row.name for row in rows}:
        weights = fitted(*([row for row in own if row.name != name] for own in (rows, others)))
        for i, row in enumerate(rows):
            if row.name == name:
                scores[i] = np.exp(-sum(doubt_of(row.evidence, own) for own in weights.values()))
    is_right, is_real = (
        np.array([getattr(row, key) for row in rows]) for key in ("is_right", "is_real")
    )
    return {
        f"{where} {verdict}: trials, % accepted": [
            int(own.sum()),
            round(100 * np.mean(scores[own] >= 0.5), 1),
        ]
        for where, some in (("made-up", ~is_real), ("real", is_real))
        for verdict, own in (("right", some & is_right), ("wrong", some & ~is_right))
        if own.any()
    }


def kept(path, compute):
    if not path.exists():
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def main(data, hemispheres, keep):
    with ProcessPoolExecutor() as pool:
        objects = kept(
            keep / "objects.pickle", lambda: list(pool.map(studied, sources(data, hemispheres)))
        )
        made_up = kept(
            keep / "made-up.pickle", lambda: list(pool.map(partial(tried, objects), (0, 1)))
        )
        real = kept(
            keep / "real.pickle",
            lambda: list(pool.map(partial(tried_in_scenes, data / "linemod"), (0, 1))),
        )
    by_kind = {
        kind: [row for rows in made_up + real for row in rows if row.kind == kind]
        for kind in STRANGER_WEIGHT
    }
    # A search seldom comes upon a variant, so it learns their colours from lifted objects.
    others = {kind: by_kind["lifted"] * (kind != "lifted") for kind in by_kind}
    WEIGHTS_FILE.write_text(
        json.dumps({kind: fitted(rows, others[kind]) for kind, rows in by_kind.items()}, indent=2)
        + "\n"
    )
    for kind, rows in by_kind.items():
        print(json.dumps({"kind": kind} | validated(rows, others[kind])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("hemispheres", type=Path, nargs="+")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the models and trials, which a later run reuses"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.data, options.hemispheres, options.keep or Path(scratch))
