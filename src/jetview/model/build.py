"""`build_model`: from a set of views to a model."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jetview import arguments as check
from jetview.arrays import Indices
from jetview.capture.capture import reduction_at_least
from jetview.errors import InputError
from jetview.kernels.bank import GaborBank, job_bank
from jetview.model import carving, storage
from jetview.model.appraisal import warnings_about
from jetview.model.assembly import Assembler
from jetview.model.contents import SURFACE_ALONE, BuildReport, Contents
from jetview.model.cutout import cut_out
from jetview.model.encoding import Encoder
from jetview.model.hull import NO_SOLID
from jetview.model.lighting import fit_light
from jetview.model.model import Model
from jetview.model.orbit import Orbit
from jetview.model.placement import spread_views
from jetview.model.selection import Selector
from jetview.model.validation import Validator, Verdict
from jetview.parallel import Progress, Workers
from jetview.views.viewset import ViewSet

_LEAST_POSES, _SHAPING_VIEWS, _LIGHTING_VIEWS = 4, 240, 48
_SAMPLE_EXTENT = 2400  # pixels across the object, at most
_FINEST_VIEWS = 100  # beyond which cutouts get smaller, to bound their memory
_FEWEST_SAMPLES, _MOST_FOR_QUALITY = 6, 200
_STAGES = 10
Trial = Callable[[int], tuple[list[int], Verdict]]


def build_model(
    views: ViewSet,
    samples: int = 36,
    quality: float | None = None,
    threads: int | None = None,
    bank: GaborBank | None = None,
    progress: Progress | None = None,
    fidelity: float | None = None,
) -> Model:
    """A model that stores `samples` of the views, or every pose if there are fewer.

    With `quality`, a mean PSNR in dB on views that are left out, it stores as few as reach that
    instead. `fidelity` trades size for sharpness: it is the PSNR of a stored photograph over its
    object. `bank` is the one that the model's graphs will use.
    """
    started, bank = time.perf_counter(), job_bank(bank)
    capture = check.instance_of(views, ViewSet, "views").capture
    count = check.whole_number(samples, "samples", 2, storage.MAX_SAMPLES)
    if quality is not None:
        check.number_within(quality, "quality", 1, 100)
    if fidelity is not None:
        check.number_within(fidelity, "fidelity", 20, 60)

    def advance(stage: int) -> None:
        if progress:
            progress(stage, _STAGES)

    with Workers(threads) as workers:
        views.prepare(workers)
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
    advance(1)
    with Workers(threads) as workers:
        selector = _best_surface(views, candidates, most, bank, fidelity, workers)
        assembler, validator = selector.assembler, Validator(selector.assembler)
        advance(5)

        def trial(count: int) -> tuple[list[int], Verdict]:
            return (stored := selector.choose(count)), validator.verdict(stored)

        stored, verdict = _fewest_reaching(trial, quality, most) if quality else trial(most)
        _refuse_wrong_cameras(assembler, verdict)
        advance(8)
        places = range(0 if verdict.trust.is_alone else len(stored))
        motions = workers.map(lambda place: assembler.motions(stored, [place])[place], places)
        contents = assembler.storing(stored)
    advance(_STAGES)
    report = BuildReport(
        len(stored),
        time.perf_counter() - started,
        len(verdict.psnr),
        float(verdict.psnr.mean()),
        float(verdict.psnr.min()),
        float(verdict.cross_fade_psnr.mean()),
        len(candidates),
        warnings_about(views, stored, contents.surface, verdict),
    )
    surface = replace(contents.surface, softness=verdict.softness)
    contents = contents._replace(
        surface=surface, motions=dict(enumerate(motions)), trust=verdict.trust, report=report
    )
    return Model(contents, views.files)


def _best_surface(
    views: ViewSet,
    candidates: Indices,
    most: int,
    bank: GaborBank,
    fidelity: float | None,
    workers: Workers,
) -> Selector:
    capture, orbit = views.capture, Orbit.of(views, candidates)
    fineness = carving.FOR_RINGS if orbit.is_ring else carving.FOR_HEMISPHERES
    extent = float(fineness.extent)
    if not orbit.is_ring and views.stated.cameras is not None and capture.has_given_masks:
        fineness = carving.FOR_EXACT_SETS
        extent = max(extent, fineness.extent * math.sqrt(min(1, _FINEST_VIEWS / len(candidates))))
    factor = reduction_at_least(capture.extent / extent)
    reduction = math.ceil(
        max(
            capture.extent / _SAMPLE_EXTENT,
            max(views.shape) / storage.MAX_SAMPLE_SIDE,
            math.sqrt(most * np.prod(views.shape) / storage.MAX_SAMPLE_PIXELS),
        )
    )
    cutouts = workers.map(
        lambda view: cut_out(capture, view, views.cameras[view], factor), candidates.tolist()
    )
    encoder, selectors = Encoder(views, reduction, fidelity), []
    for found in carving.find_surfaces(cutouts, fineness, workers):
        surface = storage.quantised(found)
        empty = Contents(
            shape=views.shape,
            colours=capture.survey.colours,
            scale=capture.zoom,
            reduction=reduction,
            bank=bank,
            orbit=orbit,
            surface=replace(surface, light=fit_light(surface, cutouts[:_LIGHTING_VIEWS])),
            samples=(),
            motions={},
            trust=SURFACE_ALONE,
            extent=capture.survey.moving_extent,
            profile=encoder.profile,
            report=BuildReport(0, 0, 0, None, None),
        )
        selectors.append(Selector(Assembler(views, candidates, empty, encoder, workers), cutouts))
    if len(selectors) == 1:
        return selectors[0]
    return min(selectors, key=lambda selector: selector.error_with(min(most, len(candidates) // 2)))


def _fewest_reaching(trial: Trial, quality: float, most: int) -> tuple[list[int], Verdict]:
    """The fewest samples, to about a tenth, that reach the quality."""
    failed, count, best = 0, min(_FEWEST_SAMPLES, most), -math.inf
    while (reached := (passed := trial(count))[1].psnr.mean()) < quality:
        best = max(best, float(reached))
        if count == most:
            raise InputError(
                f"quality {quality:g} dB is out of reach: with {most} samples the best is {best:.1f} dB"
            )
        failed, count = count, min(2 * count, most)
    while failed and count - failed > max(1, count // 10):
        if (tried := trial(middle := (failed + count) // 2))[1].psnr.mean() >= quality:
            count, passed = middle, tried
        else:
            failed = middle
    return passed


def _refuse_wrong_cameras(assembler: Assembler, verdict: Verdict) -> None:
    """Poor masks leave the photographs' own correspondences, but wrong cameras leave nothing."""
    has_nothing = verdict.gain < 1
    if assembler.empty.surface.doubt == NO_SOLID and has_nothing and not assembler.views.is_ring:
        raise InputError(f"{NO_SOLID}: check the views' angles, and their masks on a contact sheet")
