"""`build_model`: from a set of views to a model."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jetview import arguments as check
from jetview.arrays import Float64
from jetview.capture.capture import reduction_at_least
from jetview.errors import InputError
from jetview.kernels.bank import GaborBank, job_bank
from jetview.model import storage
from jetview.model.carving import find_surfaces
from jetview.model.contents import BuildReport, Contents
from jetview.model.cutout import Cutout, cut_out
from jetview.model.lighting import fit_light
from jetview.model.model import Model
from jetview.model.orbit import Orbit
from jetview.model.painter import Painter
from jetview.model.placement import spread_views
from jetview.model.selection import Choice, Selector
from jetview.parallel import Progress, Workers
from jetview.views.viewset import ViewSet

_LEAST_POSES, _SHAPING_VIEWS, _LIGHTING_VIEWS = 4, 240, 48
# Pixels across the object: at most, for finding its shape; and in the stored samples.
_SHAPE_EXTENT, _SAMPLE_EXTENT = 220, 2000
_FEWEST_SAMPLES, _MOST_FOR_QUALITY = 6, 200
_STAGES = 10


def build_model(
    views: ViewSet,
    samples: int = 36,
    quality: float | None = None,
    threads: int | None = None,
    bank: GaborBank | None = None,
    progress: Progress | None = None,
) -> Model:
    """A model that stores `samples` of the views, or every pose if there are fewer.

    With `quality`, a mean PSNR in dB on the views that are not stored, it stores as few as reach
    that instead. `bank` is the one that the model's graphs will use.
    """
    started, bank = time.perf_counter(), job_bank(bank)
    capture = check.instance_of(views, ViewSet, "views").capture
    count = check.whole_number(samples, "samples", 2, storage.MAX_SAMPLES)
    if quality is not None:
        check.number_within(quality, "quality", 1, 100)

    def advance(stage: int) -> None:
        if progress:
            progress(stage, _STAGES)

    candidates = spread_views(views.cameras.towards, max(_SHAPING_VIEWS, 2 * count))
    if len(candidates) < _LEAST_POSES:
        raise InputError(
            f"{views.source} has too few views: {len(candidates)} poses, where a model needs {_LEAST_POSES}"
        )
    most = min(len(candidates), _MOST_FOR_QUALITY if quality else count)
    if capture.survey.white is None:
        raise InputError(
            f"the levels of {views.source} run neither from 0 to 1 nor from 0 to 255, so white is "
            "unknown; divide the pictures by their white level"
        )
    factor = reduction_at_least(capture.extent / _SHAPE_EXTENT)
    reduction = math.ceil(
        capture.extent / min(_SAMPLE_EXTENT, 0.7 * math.sqrt(storage.MAX_SAMPLE_PIXELS / most))
    )
    with Workers(threads) as workers:
        cutouts = workers.map(
            lambda view: cut_out(capture, view, views.cameras[view], factor), candidates.tolist()
        )
        advance(2)
        surfaces = [storage.quantised(surface) for surface in find_surfaces(cutouts, workers)]
        lit = [
            replace(surface, light=fit_light(surface, cutouts[:_LIGHTING_VIEWS]))
            for surface in surfaces
        ]
        advance(7)
        selectors = [
            Selector(views, candidates, cutouts, surface, reduction, workers) for surface in lit
        ]
        trial = min(count, len(candidates) // 2)
        selector = (
            min(selectors, key=lambda s: s.error_with(trial)) if len(lit) > 1 else selectors[0]
        )
        choice, scores = (
            _fewest_reaching(selector, quality, most) if quality else _measured(selector, most)
        )
        orbit = _aligned(
            Orbit.of(views, candidates),
            [cutouts[i] for i in np.argsort(views.pan[candidates])],
            selector,
            choice,
        )
    advance(_STAGES)
    mean, worst = (float(scores.mean()), float(scores.min())) if len(scores) else (None, None)
    report = BuildReport(
        len(choice.samples), time.perf_counter() - started, len(scores), mean, worst
    )
    look = (capture.survey.colours, capture.zoom, reduction)
    return Model(
        Contents(views.shape, *look, bank, orbit, selector.surface, choice.samples, report),
        views.files,
    )


def _measured(selector: Selector, count: int) -> tuple[Choice, Float64]:
    choice = selector.choose(count)
    return choice, selector.finish(choice)


def _fewest_reaching(selector: Selector, quality: float, most: int) -> tuple[Choice, Float64]:
    """The fewest samples, to about a tenth, that reach the quality."""
    failed, count, best = 0, min(_FEWEST_SAMPLES, most), -math.inf
    while True:
        scores = _measured(selector, count)[1]
        if not len(scores) or scores.mean() >= quality:
            break
        best = max(best, float(scores.mean()))
        if count == most:
            raise InputError(
                f"quality {quality:g} dB is out of reach: with {most} samples the best is {best:.1f} dB"
            )
        failed, count = count, min(2 * count, most)
    if not len(scores) and failed:
        raise InputError(
            f"quality {quality:g} dB is out of reach without storing every view; the best is {best:.1f}"
        )
    while failed and count - failed > max(1, count // 10):
        middle = (failed + count) // 2
        failed, count = (
            (failed, middle)
            if _measured(selector, middle)[1].mean() >= quality
            else (middle, count)
        )
    return _measured(selector, count)


def _aligned(orbit: Orbit, cutouts: Sequence[Cutout], selector: Selector, choice: Choice) -> Orbit:
    """Where a ring's frames were cropped one by one, lays the drawn object on each of them."""
    if orbit.frames is None or orbit.frames[:, 1:3].std(0).max() < 0.2 * cutouts[0].factor:
        return orbit
    painter, frames = (
        Painter(selector.surface, choice.samples, choice.textures),
        orbit.frames.copy(),
    )
    for row, cutout in zip(frames, cutouts, strict=True):
        camera, gain = cutout.camera, 1.0
        y, x = np.indices(cutout.layers.shape[1:])
        for _ in range(3):
            drawn, truth = (colours.mean(0) for colours in selector.drawn(painter, cutout, camera))
            down, across = np.gradient((gain * drawn + truth) / 2)
            outwards = across * (x - camera.principal[0]) + down * (y - camera.principal[1])
            slopes = np.stack([-across, -down, -outwards, drawn]).reshape(4, -1)
            *shift, zoom, gain = np.linalg.lstsq(
                slopes @ slopes.T, slopes @ truth.ravel(), rcond=None
            )[0]
            camera = replace(
                camera,
                principal=camera.principal + np.clip(shift, -1, 1),
                scale=camera.scale * np.exp(np.clip(zoom, -0.02, 0.02)),
            )
        row[1:3] += (camera.principal - cutout.camera.principal) * cutout.factor
        row[3:] = row[3] * camera.scale[0] / cutout.camera.scale[0], np.clip(gain, 0.7, 1.4)
    return replace(orbit, frames=frames)
