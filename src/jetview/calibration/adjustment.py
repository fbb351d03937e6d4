"""Bundle adjustment of a turntable's cameras, from tracked points and from outlines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float64
from jetview.calibration.outline_constraints import add_outlines, view_pairs
from jetview.calibration.track_constraints import PointTracks, add_tracks
from jetview.calibration.turntable import SHARED, Equations, Turntable

_LEAST_WEIGHT = 20  # about as many good observations
_OUTLIER = 0.25  # pixels
_OUTLINE_OUTLIER, _OUTLINE_WEIGHT = 0.4, 30  # all outlines of a frame count as this many points
# How far frames may stray from one shared shift (pixels) and scale (logarithm).
_LOOSE, _FIXED = np.array([8.0, 8.0, 0.3]), np.array([0.02, 0.02, 0.0004])
_STEADY = np.array([1.0, 1.0, 0.012])  # frames that stray less had a fixed camera
_DAMPING = np.array([30.0, 30.0, 1e4])
_START_TILTS = (10, 35)
_NEAREST_CAMERA = 1 / 120  # per working pixel


class Fit(NamedTuple):
    table: Turntable
    miss: float  # the median residual, in pixels
    facing: float  # from -1 to 1: how much the tracked points lie in front


class _Evidence(NamedTuple):
    tracks: Sequence[PointTracks]
    outlines: Float64 | None
    centre: Float64  # a point of the pictures near the origin
    tilt_is_known: bool = False


def adjust_ring(pan: Float64, tracks: Sequence[PointTracks], outlines: Float64) -> Fit | None:
    """One ring with these pans, which may run either way. None if the tracks say too little."""
    if sum(track.weights[1:].sum() for track in tracks) < _LEAST_WEIGHT:
        return None
    motion = np.concatenate(
        [(t.points[1] - t.points[0]) * np.sqrt(t.weights[1, :, None]) for t in tracks]
    )
    spread, directions = np.linalg.eigh(motion.T @ motion)
    # Seen from high above, motion has no main direction; the axis is then taken as upright.
    sideways = abs(directions[1, 1]) > 0.8 and spread[1] > 2 * spread[0]
    centre = (outlines.min(1) + outlines.max(1)).mean(0) / 2
    angles = np.column_stack([pan, 0 * pan, np.full(len(pan), 90.0 * sideways)])
    table = Turntable(angles, np.zeros(SHARED), np.tile([*centre, 0], (len(pan), 1)))
    fit = _descend(table, _Evidence(tracks, None, centre), 0.1 * _LOOSE, np.geomspace(8, 1.5, 4))
    # The mirror image in depth fits as well. What is seen should lie in front, and from above.
    mirror = fit.facing + 0.3 * np.clip(np.degrees(fit.table.shared[0]) / 10, -1, 1) < 0
    return _settle(
        fit.table.mirrored() if mirror else fit.table, _Evidence(tracks, outlines, centre), 4
    )


def guess_rings(pan: Float64, outlines: Float64) -> list[Fit]:
    """Upright rings from a still camera that fit the outlines alone, turning either way."""
    centre = (outlines.min(1) + outlines.max(1)).mean(0) / 2
    frames, evidence = np.tile([*centre, 0], (len(pan), 1)), _Evidence([], outlines, centre)
    starts = (
        Turntable(np.outer(sense * pan, [1, 0, 0]), np.radians([tilt, 0, 0]), frames)
        for sense in (1, -1)
        for tilt in _START_TILTS
    )
    return [_descend(table, evidence, _FIXED, np.geomspace(12, 1, 12)) for table in starts]


def adjust_at_tilt(
    fit: Fit, degrees: float, tracks: Sequence[PointTracks], outlines: Float64
) -> Fit:
    """The ring of `fit` again, with its elevation held."""
    table = fit.table._replace(shared=np.array([np.radians(degrees), fit.table.shared[1], 0]))
    evidence = _Evidence(tracks, outlines, table.frames[:, :2].mean(0), tilt_is_known=True)
    return _settle(table, evidence, 4)


def adjust_to_outlines(table: Turntable, outlines: Float64) -> Fit:
    """Views with stated angles, whose shift and scale are in doubt."""
    return _settle(table, _Evidence([], outlines, table.frames[:, :2].mean(0)), 8)


def outline_miss(table: Turntable, outlines: Float64) -> float:
    pairs = view_pairs(table)
    if not len(pairs):
        return 0.0
    return float(np.median(add_outlines(Equations(len(outlines)), outlines, pairs, table, 1, 1)))


def _settle(table: Turntable, evidence: _Evidence, rounds: int) -> Fit:
    fit = _descend(table, evidence, _LOOSE, np.geomspace(rounds, 1, rounds + 1))
    if (fit.table.frames.std(0) < _STEADY).all():
        return _descend(fit.table, evidence, _FIXED, np.ones(3))
    return fit


def _descend(table: Turntable, evidence: _Evidence, stray: Float64, leniencies: Float64) -> Fit:
    count, pairs = len(table.frames), view_pairs(table)
    # Frames are drawn to their own mean, and that mean faintly to the centre and to scale 1.
    mean = np.full((count, count), 1 / count)
    prior = np.kron(np.eye(count) - mean, np.diag((_OUTLIER / stray) ** 2))
    prior += np.kron(mean, np.diag([1e-4, 1e-2, 1e4]))
    for leniency in leniencies:
        equations, rotations = Equations(count), table.rotations
        found = [
            add_tracks(equations, t, table, rotations, leniency * _OUTLIER) for t in evidence.tracks
        ]
        misses = [miss for miss, _ in found]
        if evidence.outlines is not None and len(pairs):
            weight = _OUTLINE_WEIGHT * count / len(pairs)
            misses.append(
                add_outlines(
                    equations, evidence.outlines, pairs, table, leniency * _OUTLINE_OUTLIER, weight
                )
            )
        equations.hessian[SHARED:, SHARED:] += prior
        equations.gradient[SHARED:] -= prior @ (table.frames - [*evidence.centre, 0]).ravel()
        damping = np.r_[_DAMPING, np.full(3 * count, 1e-6)]
        damping[0] += 1e20 * evidence.tilt_is_known
        if evidence.outlines is None:
            damping[2] = 1e20  # perspective waits until near and far are told apart
        step = np.linalg.solve(equations.hessian + np.diag(damping), equations.gradient)
        step[:2] = step[:2].clip(-0.5, 0.5)
        step[2] = np.clip(table.shared[2] + step[2], 0, _NEAREST_CAMERA) - table.shared[2]
        table = table.moved(step)
    height = np.concatenate([[0.0], *(height for _, height in found)])
    facing = float(height.sum() / max(np.abs(height).sum(), 1e-9))
    return Fit(table, float(np.median(np.concatenate(misses))) if misses else 0.0, facing)
