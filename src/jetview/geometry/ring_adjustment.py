"""Bundle adjustment of a turntable ring with known pans.

Frame f shows the point X at exp(s_f) * R(pan_f, tilt, roll)[:2] X + (u_f, v_f). The points are
eliminated from each Gauss-Newton step, which leaves 2 + 3 F unknowns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.geometry.camera import rotation_from_angles

_LEAST_WEIGHT = 20  # about as many good observations
_OUTLIER = 0.25  # pixels
# How far frames may stray from one shared shift (pixels) and scale (logarithm).
_LOOSE, _FIXED = np.array([6.0, 6.0, 0.15]), np.array([0.02, 0.02, 0.0004])
_STEADY = np.array([1.0, 1.0, 0.012])  # a ring that strays less had a fixed camera


class RingTracks(NamedTuple):
    frames: Indices  # (L,)
    points: Float64  # (L, N, 2)
    weights: Float64  # (L, N)


class RingFit(NamedTuple):
    tilt: float  # radians
    roll: float
    frames: Float64  # (F, 3): u, v, s
    sense: int
    miss: float  # the median residual, in pixels


class _State(NamedTuple):
    angles: Float64  # tilt, roll
    frames: Float64


def adjust_ring(pan: Float64, tracks: Sequence[RingTracks], centre: Float64) -> RingFit | None:
    """`centre` is a point of the image near the axis. None if the tracks say too little."""
    if sum(track.weights[1:].sum() for track in tracks) < _LEAST_WEIGHT:
        return None
    motion = np.concatenate(
        [(t.points[1] - t.points[0]) * np.sqrt(t.weights[1, :, None]) for t in tracks]
    )
    along = np.linalg.eigh(motion.T @ motion)[1][:, 1]
    # Seen from high above, motion has no main direction; the axis is then taken as upright.
    sideways = abs(along[1]) > 0.8 and np.linalg.cond(motion.T @ motion) > 2
    frames = np.tile([*centre, 0.0], (len(pan), 1))
    state = _State(np.array([0.0, np.pi / 2 * sideways]), frames)
    state, _, _ = _descend(pan, tracks, state, centre, 0.2 * _LOOSE, np.geomspace(2, _OUTLIER, 5))
    state, miss, nearness = _descend(pan, tracks, state, centre, _LOOSE, np.full(3, _OUTLIER))
    if (state.frames.std(0) < _STEADY).all():
        state, miss, nearness = _descend(pan, tracks, state, centre, _FIXED, np.full(3, _OUTLIER))
    # The mirror image in depth fits as well. What is seen should lie in front, and from above.
    tilt, roll = state.angles
    sense = 1 if nearness + 0.3 * np.clip(np.degrees(tilt) / 10, -1, 1) >= 0 else -1
    return RingFit(float(sense * tilt), float(roll), state.frames, sense, miss)


def _descend(
    pan: Float64,
    tracks: Sequence[RingTracks],
    state: _State,
    centre: Float64,
    stray: Float64,
    outliers: Float64,
) -> tuple[_State, float, float]:
    """Also returns the median residual, and from -1 to 1 how much the points lie in front."""
    count = len(pan)
    # Frames are drawn to their own mean, and that mean faintly to `centre` and to scale 1.
    mean = np.full((count, count), 1 / count)
    prior = np.kron(np.eye(count) - mean, np.diag((_OUTLIER / stray) ** 2))
    prior += np.kron(mean, np.diag([1e-4, 1e-2, 1e4]))
    for outlier in outliers:
        hessian, gradient = np.zeros((2 + 3 * count,) * 2), np.zeros(2 + 3 * count)
        rotations = rotation_from_angles(np.degrees(pan), *np.degrees(state.angles))
        misses, heights = [], []
        for track in tracks:
            own = np.r_[0, 1, (2 + 3 * track.frames[:, None] + np.arange(3)).ravel()]
            h, g, miss, height = _linearise(track, rotations[track.frames], state, outlier)
            hessian[np.ix_(own, own)] += h
            gradient[own] += g
            misses.append(miss)
            heights.append(height)
        hessian[2:, 2:] += prior
        gradient[2:] -= prior @ (state.frames - [*centre, 0]).ravel()
        step = np.linalg.solve(
            hessian + np.diag(np.r_[30.0, 30.0, np.full(3 * count, 1e-6)]), gradient
        )
        state = _State(
            state.angles + np.clip(step[:2], -0.5, 0.5), state.frames + step[2:].reshape(-1, 3)
        )
    height = np.concatenate(heights)
    return (
        state,
        float(np.median(np.concatenate(misses))),
        float(height.sum() / max(np.abs(height).sum(), 1e-9)),
    )


def _linearise(
    track: RingTracks, rotations: Float64, state: _State, outlier: float
) -> tuple[Float64, Float64, Float64, Float64]:
    frames = state.frames[track.frames]
    length, count = track.weights.shape
    zoom = np.exp(frames[:, 2])
    rows = (zoom[:, None, None] * rotations[:, :2]).reshape(-1, 3)
    seen = (track.points - frames[:, None, :2]).transpose(1, 0, 2).reshape(count, -1)
    products, weights = (
        (rows[:, :, None] * rows[:, None]).reshape(-1, 9),
        track.weights.T.repeat(2, 1),
    )
    robust = weights
    for _ in range(2):
        used = robust
        inverse = np.linalg.inv((used @ products).reshape(-1, 3, 3) + 1e-9 * np.eye(3))
        world = (inverse @ ((used * seen) @ rows)[..., None])[..., 0]
        shown = world @ rows.T
        residual = seen - shown
        miss = np.hypot(residual[:, ::2], residual[:, 1::2])
        robust = weights / (1 + (miss / outlier) ** 2).repeat(2, 1)
    height = -world @ rotations[:, 2].T
    roll = state.angles[1]
    slopes = np.zeros((count, length, 2, 2 + 3 * length))
    image, own = shown.reshape(count, length, 2), np.arange(length)
    slopes[..., 0] = (height * zoom)[..., None] * [np.sin(roll), np.cos(roll)]
    slopes[..., 1] = image[..., ::-1] * [1, -1]
    for axis in (0, 1):
        slopes[:, own, axis, 2 + 3 * own + axis] = 1
        slopes[:, own, axis, 4 + 3 * own] = image[..., axis]
    slopes = slopes.reshape(count, 2 * length, -1)
    weighted = slopes * used[..., None]
    coupling = rows.T @ weighted
    unknowns = slopes.shape[2]
    hessian = slopes.reshape(-1, unknowns).T @ weighted.reshape(-1, unknowns)
    hessian -= coupling.reshape(-1, unknowns).T @ (inverse @ coupling).reshape(-1, unknowns)
    gradient = residual.ravel() @ weighted.reshape(-1, unknowns)
    return hessian, gradient, miss[track.weights.T > 0.05], height[:, 0] * used[:, 2]
