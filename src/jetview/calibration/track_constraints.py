"""What tracked points say about a turntable's cameras. The points themselves are eliminated."""

from typing import NamedTuple

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.calibration.turntable import SHARED, Equations, Turntable, unknowns_of


class PointTracks(NamedTuple):
    frames: Indices  # (L,), all different
    points: Float64  # (L, N, 2)
    weights: Float64  # (L, N)


def add_tracks(
    equations: Equations, tracks: PointTracks, table: Turntable, rotations: Float64, outlier: float
) -> tuple[Float64, Float64]:
    """Returns the residuals in pixels, and each point's weighted height towards its first camera."""
    (length, count), frames = tracks.weights.shape, table.frames[tracks.frames]
    zoom, rotations, nearness = np.exp(frames[:, 2]), rotations[tracks.frames], table.shared[2]
    seen = (tracks.points - frames[:, None, :2]).transpose(1, 0, 2)
    rows = zoom[:, None, None] * rotations[:, :2] - nearness * seen[..., None] * rotations[:, 2:]
    rows, flat = rows.reshape(count, -1, 3), seen.reshape(count, -1, 1)
    weights = robust = tracks.weights.T.repeat(2, 1)[..., None]
    for _ in range(2):
        used = robust
        weighted_rows = (rows * used).mT
        inverse = np.linalg.inv(weighted_rows @ rows + 1e-9 * np.eye(3))
        world = inverse @ (weighted_rows @ flat)
        residual = flat - rows @ world
        miss = np.hypot(residual[:, ::2], residual[:, 1::2])
        robust = weights / (1 + (miss / outlier) ** 2).repeat(2, 1)

    depth, own = world[..., 0] @ rotations[:, 2].T, np.arange(length)
    roll = np.radians(table.angles[tracks.frames, 2]) + table.shared[1]
    upright_down = np.column_stack([np.sin(roll), np.cos(roll)])
    slopes = np.zeros((count, length, 2, SHARED + 3 * length))
    slopes[..., 0] = -(depth * zoom)[..., None] * upright_down
    slopes[..., 0] -= nearness * seen * (np.vecdot(seen, upright_down) / zoom)[..., None]
    slopes[..., 1] = seen[..., ::-1] * [1, -1]
    slopes[..., 2] = -seen * depth[..., None]
    for axis in (0, 1):
        slopes[:, own, axis, SHARED + 3 * own + axis] = 1 + nearness * depth
        slopes[:, own, axis, SHARED + 3 * own + 2] = seen[..., axis] * (1 + nearness * depth)
    places = unknowns_of(tracks.frames)
    slopes = slopes.reshape(count, 2 * length, len(places))
    coupling, size = weighted_rows @ slopes, len(places)
    weighted = (slopes * used).reshape(-1, size)
    hessian = slopes.reshape(-1, size).T @ weighted
    hessian -= coupling.reshape(-1, size).T @ (inverse @ coupling).reshape(-1, size)
    equations.hessian[np.ix_(places, places)] += hessian
    equations.gradient[places] += residual.ravel() @ weighted
    return miss[..., 0][tracks.weights.T > 0.05], -depth[:, 0] * used[:, 2, 0]
