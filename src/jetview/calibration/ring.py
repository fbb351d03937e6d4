"""What the pictures of a turntable say about its cameras: elevation, axis, jitter and direction."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jetview.arrays import Float32, Float64, Indices
from jetview.calibration.adjustment import (
    Fit,
    adjust_at_tilt,
    adjust_ring,
    adjust_to_outlines,
    guess_rings,
    outline_miss,
)
from jetview.calibration.outline_constraints import extreme_points
from jetview.calibration.result import Calibration
from jetview.calibration.solidity import uncovered_share
from jetview.calibration.stated import Stated
from jetview.calibration.track_constraints import PointTracks
from jetview.calibration.turntable import SHARED, Turntable
from jetview.capture.capture import Capture
from jetview.capture.working import WorkingViews
from jetview.geometry.camera import Camera, turn_between, wrap_degrees
from jetview.geometry.paths import neighbours, walk
from jetview.geometry.pose import AngleMap
from jetview.graphs.graph import Lattice
from jetview.graphs.search import disc_offsets
from jetview.graphs.tracker import LONGEST_TURN, VertexTracker
from jetview.kernels.bank import GaborBank, job_bank
from jetview.kernels.responses import Responses
from jetview.pictures.layers import grey

_ARC = 36.0  # degrees that each track spans
_MOST_FRAMES, _MOST_STARTS, _MOST_ADJUSTED = 180, 36, 400
_SPACING, _BEST_TRACKS = 5, 100
_SENSE_PAIRS, _FEWEST_OUTLINES = 6, 6
_DOUBTFUL, _TILT_GUESSES = 0.35, (12, 20, 30, 42)  # a miss in working pixels; degrees
_MISALIGNED = (
    0.6  # working pixels by which outlines must disagree before stated cameras are doubted
)
# The wide wavelets find a point again; the narrow ones place it, unswayed by the outline nearby.
_WIDE, _NARROW = job_bank(None), GaborBank(scales=3, sigma=3.5, tolerance=1e-3)


class _Analysis(NamedTuple):
    layers: Float32
    wide: Responses
    narrow: Responses

    @classmethod
    def of(cls, layers: Float32) -> "_Analysis":
        image = grey(layers)
        return cls(layers, *(Responses(bank, image, "constant") for bank in (_WIDE, _NARROW)))


def fit_ring(capture: Capture, pan: Float64) -> Calibration:
    """Cameras for one ring with these pans."""
    working = WorkingViews(capture)
    used = np.argsort(pan, kind="stable")[:: -(-len(pan) // _MOST_FRAMES)]
    paths = walk(neighbours(pan[used], np.zeros(len(used)))[0], _ARC, least_steps=2)
    views, tracks = [_Analysis.of(working.layers(view)) for view in used.tolist()], []
    for start in range(0, len(used), max(1, len(used) // _MOST_STARTS)):
        steps = np.diff(paths.degrees[start, : paths.steps[start] + 1])
        steps = steps[np.logical_and.accumulate(steps <= LONGEST_TURN)]
        if len(steps):
            frames = paths.views[start, : len(steps) + 1]
            points, weights = _follow([views[f] for f in frames], steps, working.radius)
            best = np.argsort(-weights.sum(0))[:_BEST_TRACKS]
            tracks.append(PointTracks(frames, points[:, best], weights[:, best]))
    outlines = np.array([extreme_points(view.layers[-1]) for view in views])
    fit = adjust_ring(pan[used], tracks, outlines)
    if fit is None:
        guesses = guess_rings(pan[used], outlines) if len(used) >= _FEWEST_OUTLINES else []
        # Outlines cannot tell a ring from its mirror image, so the camera is taken to look down.
        fits = [f for f in guesses if f.miss < _MISALIGNED and f.table.shared[0] > -0.03]
    elif fit.miss > _DOUBTFUL:
        # A plain object gives poor tracks, and they then fit a level camera whatever the truth.
        fits = [fit, *(adjust_at_tilt(fit, tilt, tracks, outlines) for tilt in _TILT_GUESSES)]
    else:
        fits = [fit]
    if not fits:
        note = "assumed level: the views are too few, too far apart or too plain to fit them"
        cameras = replace(Camera.from_angles(pan, 0, capture.shape), fitted=True)
        return Calibration(cameras, pan, cameras.tilt, note)
    some = slice(None, None, max(1, len(views) // 18))
    masks, radius = [view.layers[-1] for view in views[some]], 1.6 * working.radius

    def badness(fit: Fit) -> float:
        return fit.miss + 6 * uncovered_share(fit.table.cameras[some], masks, radius)

    evidence = "outlines" if fit is None else "tracks and outlines"
    fit = min(fits, key=badness) if len(fits) > 1 else fits[0]
    sense = 1 if np.array_equal(fit.table.angles[:, 0], pan[used]) else -1
    frames = np.column_stack(
        [np.interp(pan, pan[used], column, period=360) for column in fit.table.frames.T]
    )
    frames[used] = fit.table.frames
    angles = np.column_stack([sense * pan, np.tile(fit.table.angles[0, 1:], (len(pan), 1))])
    cameras = working.picture_cameras(
        Turntable(angles, fit.table.shared, frames.astype(np.float64)).cameras
    )
    return Calibration(
        cameras, pan, cameras.tilt, f"fitted from {evidence}", fit.miss, AngleMap(sense < 0)
    )


def _follow(views: list[_Analysis], steps: Float64, radius: float) -> tuple[Float64, Float64]:
    """(views, N, 2) positions and (views, N) weights, without knowing which way anything moves."""
    points = Lattice(views[0].wide.shape, _SPACING).on(views[0].layers[-1])
    tracker, velocity = VertexTracker.starting_in(views[0].narrow, points), None
    positions, weights, trust = [points], [], np.ones(len(points))
    for last, view, step in zip(views, views[1:], steps, strict=False):
        sweep = radius * np.radians(step)
        guesses = tracker.points if velocity is None else tracker.points + velocity * step
        if velocity is None or sweep > 1.5 * _WIDE.reach:
            guesses = guesses[:, None] + disc_offsets(sweep + 2 if velocity is None else 4, _WIDE)
        scouts = VertexTracker.starting_in(last.wide, tracker.points)
        found = tracker.seek([view.narrow], scouts.seek([view.wide], guesses, rounds=2).points)
        trust = trust * np.clip((found.agreement - 0.7) / 0.2, 0, 1)
        velocity = (found.points - tracker.points) / step
        tracker.accept(found)
        positions.append(found.points)
        # Highlights and the outlines of round parts stand still while the surface turns beneath them.
        moving = np.minimum(np.hypot(*velocity.T) / np.radians(0.2 * radius), 1) ** 2
        weights.append(trust * found.conditioning**2 * np.maximum(moving, 0.02))
    return np.array(positions), np.array([weights[0], *weights])


def check_stated(capture: Capture, given: Stated) -> Calibration:
    """Cameras for (views, 3) stated pan, tilt and roll: orthographic and centred, unless the
    pictures turn the other way or their outlines show that they are not."""
    pan, tilt, roll = np.broadcast_arrays(
        given.pan, np.asarray(given.tilt), 0 if given.roll is None else given.roll
    )
    angles = np.column_stack([pan, tilt, roll])
    stated = Camera.from_angles(angles[:, 0], angles[:, 1], capture.shape, angles[:, 2])
    working = WorkingViews(capture)

    def table_of(views: Any, sense: int) -> Turntable:
        frames = np.column_stack([working.windows.camera(stated).centre, np.zeros(len(angles))])
        return Turntable(angles[views] * [sense, 1, 1], np.zeros(SHARED), frames[views])

    probed = capture.survey.views
    senses = _tracked_senses(capture, stated)
    outlines = np.array([extreme_points(working.layers(view)[-1]) for view in probed])
    miss, sense = min(
        (outline_miss(table_of(probed, s), outlines) + 0.1 * (s < 0), s) for s in senses
    )
    if miss > _MISALIGNED:
        used = np.linspace(0, len(angles), min(len(angles), _MOST_ADJUSTED), endpoint=False).astype(
            int
        )
        outlines = np.array([extreme_points(working.layers(view)[-1]) for view in used.tolist()])
        fits = {s: adjust_to_outlines(table_of(used, s), outlines) for s in senses}
        best = min(senses, key=lambda s: fits[s].miss * (1.2 if s < 0 else 1))
        table = fits[best].table
        # Frames that were not looked at can only share a camera that stood still.
        if fits[best].miss < 0.6 * miss and (
            len(used) == len(angles) or table.frames.std(0).max() < 0.2
        ):
            frames = np.tile(table.frames.mean(0), (len(angles), 1))
            frames[used] = table.frames
            cameras = Turntable(angles * [best, 1, 1], table.shared, frames).cameras
            method = "from the stated angles, aligned by outlines"
            return Calibration(
                working.picture_cameras(cameras),
                pan,
                tilt,
                method,
                fits[best].miss,
                AngleMap(best < 0),
            )
    cameras = Camera.from_angles(sense * angles[:, 0], angles[:, 1], capture.shape, angles[:, 2])
    return Calibration(
        cameras, pan, tilt, "orthographic, from the stated angles", angles=AngleMap(sense < 0)
    )


def _tracked_senses(capture: Capture, stated: Camera) -> list[int]:
    """The senses of turning that remain possible after tracking a few pairs of views."""
    probed = capture.survey.views
    starts = np.array(probed[:: -(-len(probed) // _SENSE_PAIRS)])
    ends = _next_views(stated, starts)
    turns = turn_between(stated.rotation[starts], stated.rotation[ends])
    usable = (turns > 0.5) & (turns <= LONGEST_TURN)
    if np.count_nonzero(usable) < 3:
        return [1, -1]
    working, accord = WorkingViews(capture, stated), []
    for start, end, turn in zip(
        starts[usable].tolist(), ends[usable].tolist(), turns[usable], strict=True
    ):
        views = [_Analysis.of(working.layers(view)) for view in (start, end)]
        (points, moved), (_, weights) = _follow(views, turn[None], working.radius)
        near_side = working.cameras[start].unproject(points, 0.4 * capture.extent / 2)
        both = np.stack([moved, working.cameras[end].project(near_side)]) - points
        products = np.einsum("n,anx,bnx->ab", weights, both, both)
        accord.append(products[0, 1] / max(np.sqrt(products[0, 0] * products[1, 1]), 1e-9))
    return [-1] if max(np.mean(accord), np.median(accord)) < -0.4 else [1]


def _next_views(cameras: Camera, starts: Indices) -> Indices:
    """For each start, the view nearest to a small step to its right."""
    across, rise = (
        wrap_degrees(cameras.pan - cameras.pan[starts, None]),
        cameras.tilt - cameras.tilt[starts, None],
    )
    nearest: Indices = (np.abs(across - 4) + 4 * np.abs(rise) + 1e3 * (across == 0)).argmin(1)
    return nearest
