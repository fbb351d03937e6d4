"""What the pictures of a turntable say about its cameras: elevation, axis, jitter and direction."""

from dataclasses import replace
from typing import Any

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.geometry.camera import Camera, turn_between
from jetview.geometry.paths import neighbours, walk
from jetview.geometry.ring_adjustment import RingTracks, adjust_ring
from jetview.graphs.bundle import LONGEST_TURN, Vertices
from jetview.graphs.graph import Lattice
from jetview.graphs.search import RIDGE, disc_offsets, search
from jetview.kernels.bank import job_bank
from jetview.pictures.layers import grey
from jetview.views.capture import Capture
from jetview.views.working import WorkingViews

_ARC = 36.0  # degrees that each track spans
_MOST_FRAMES, _MOST_STARTS = 180, 72
_SPACING = 6
_SENSE_PAIRS = 6
_BANK = job_bank(None)


class _Analysed:
    """Responses of working views, made as they are first needed."""

    def __init__(self, working: WorkingViews) -> None:
        self._working, self._lattice = working, Lattice(working.shape, _SPACING)
        self.responses: dict[int, Any] = {}
        self.graphs: dict[int, Vertices] = {}

    def add(self, views: Indices) -> None:
        for view in sorted(set(views.ravel().tolist()) - self.responses.keys()):
            layers = self._working.layers(view)
            image, points = grey(layers)[None], self._lattice.on(layers[-1])
            (ready,) = _BANK.kernels.respond(image, "constant", 1)
            self.responses[view] = ready
            self.graphs[view] = Vertices(
                points, _BANK.kernels.jets(image, "constant", points[None], ready, 1)[0]
            )


def fit_ring(capture: Capture, pan: Float64) -> tuple[Camera, int, str]:
    """Cameras for one ring with these pans, the sense in which it turns, and a note for users."""
    working = WorkingViews(capture)
    used = np.argsort(pan, kind="stable")[:: -(-len(pan) // _MOST_FRAMES)]
    paths = walk(neighbours(pan[used], np.zeros(len(used)))[0], _ARC, least_steps=2)
    analysed, tracks = _Analysed(working), []
    for start in range(0, len(used), -(-len(used) // _MOST_STARTS)):
        steps = np.diff(paths.degrees[start, : paths.steps[start] + 1])
        steps = steps[np.logical_and.accumulate(steps <= LONGEST_TURN)]
        if len(steps):
            frames = paths.views[start, : len(steps) + 1]
            analysed.add(used[frames])
            tracks.append(
                RingTracks(frames, *_follow(analysed, used[frames], steps, working.radius))
            )
    boxes = (capture.survey.boxes.mean((0, 1)) - 0.5)[None]
    centre = working.cameras[0].project(
        Camera.from_angles(0, 0, capture.shape).unproject(boxes, 0)
    )[0]
    fit = adjust_ring(np.radians(pan[used]), tracks, centre)
    if fit is None:
        note = "assumed level: the views are too few, too far apart or too plain to fit them"
        return replace(Camera.from_angles(pan, 0, capture.shape), fitted=True), 1, note
    per_view = np.column_stack(
        [np.interp(pan, pan[used], column, period=360) for column in fit.frames.T]
    )
    per_view[used] = fit.frames
    cameras = Camera.from_angles(
        fit.sense * pan, np.degrees(fit.tilt), working.shape, np.degrees(fit.roll)
    )
    cameras = replace(
        cameras,
        principal=per_view[:, :2],
        scale=np.exp(per_view[:, [2, 2]]) * working.zoom,
        fitted=True,
    )
    return (
        working.to_pictures(cameras),
        fit.sense,
        f"fitted from tracks, which they miss by {fit.miss:.2f} working px",
    )


def _follow(
    analysed: _Analysed, views: Indices, steps: Float64, radius: float
) -> tuple[Float64, Float64]:
    """(frames, N, 2) positions and (frames, N) weights, without knowing which way anything moves."""
    points, jets = analysed.graphs[int(views[0])]
    zeros, velocity = np.zeros(len(points), np.int32), None
    positions, weights, trust = [points], [], np.ones(len(points))
    for view, step in zip(views[1:].tolist(), steps, strict=True):
        responses, sweep = [analysed.responses[view]], radius * np.radians(step)
        if velocity is None or sweep > 1.5 * _BANK.reach:
            seeds = points[:, None] + disc_offsets(sweep + 2 if velocity is None else 4, _BANK)
            seeds += 0 if velocity is None else (velocity * step)[:, None]
            found = search(_BANK, responses, zeros, seeds, jets, positions[0], zeros)
        else:
            found = _BANK.kernels.match(
                responses, zeros, points + velocity * step, jets, 3, RIDGE, 1
            )
        trust = trust * np.clip((found.agreement - 0.7) / 0.2, 0, 1)
        velocity, points, jets = (found.points - points) / step, found.points, found.jets
        positions.append(points)
        weights.append(trust * found.conditioning**2)
    return np.array(positions), np.array([weights[0], *weights])


def turning_sense(capture: Capture, stated: Camera) -> int:
    """-1 if the pictures clearly turn against their stated pans, else 1.

    A few pairs of views are tracked, and compared with how the object's near side should move.
    """
    starts = np.array(capture.survey.views[:: -(-len(capture.survey.views) // _SENSE_PAIRS)])
    ends = _next_views(stated, starts)
    turns = turn_between(stated.rotation[starts], stated.rotation[ends])
    pairs = np.column_stack([starts, ends])[(turns > 0.5) & (turns <= LONGEST_TURN)]
    if len(pairs) < 3:
        return 1
    working = WorkingViews(capture, stated)
    analysed = _Analysed(working)
    analysed.add(pairs)
    accord = []
    for start, end in pairs.tolist():
        here, there = working.cameras[start], working.cameras[end]
        (points, moved), weights = _follow(
            analysed,
            np.array([start, end]),
            turn_between(here.rotation, there.rotation)[None],
            working.radius,
        )
        # Reversing the turn reverses, to first order, the motion of any point in front.
        expected = (
            there.project(here.unproject(points, np.full(len(points), 0.4 * working.radius)))
            - points
        )
        motion = moved - points
        norms = np.sqrt(
            (weights[1] @ np.vecdot(motion, motion)) * (weights[1] @ np.vecdot(expected, expected))
        )
        accord.append(weights[1] @ np.vecdot(motion, expected) / max(norms, 1e-9))
    return -1 if np.mean(accord) < -0.4 and np.median(accord) < -0.4 else 1


def _next_views(cameras: Camera, starts: Indices) -> Indices:
    """For each start, the view nearest to a small step to its right."""
    pan, tilt = cameras.pan, cameras.tilt
    across = np.abs((pan - pan[starts, None] + 180) % 360 - 180 - 4)
    cost = across + 4 * np.abs(tilt - tilt[starts, None]) + 1e3 * (pan == pan[starts, None])
    nearest: Indices = cost.argmin(1)
    return nearest
