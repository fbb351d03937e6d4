"""What silhouettes say about a turntable's cameras.

A plane through two cameras that touches the object touches both of its outlines. That ties views
together however far apart they are, so it removes the drift that chained tracks have.
"""

import numpy as np

from jetview.arrays import Float32, Float64, Indices
from jetview.calibration.turntable import SHARED, Equations, Turntable, unknowns_of

_ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_MOST_PAIRS = 900
_NUDGES = (1e-4, 1e-4, 1e-6)


def extreme_points(coverage: Float32) -> Float64:
    """(72, 2): the outline's sub-pixel outermost point in each direction."""
    inside = coverage >= 0.25
    rim = inside.copy()
    rim[1:-1, 1:-1] &= ~(
        inside[:-2, 1:-1] & inside[2:, 1:-1] & inside[1:-1, :-2] & inside[1:-1, 2:]
    )
    points, beyond = np.argwhere(rim)[:, ::-1], coverage[rim] - 0.5
    if not len(points):
        return np.tile(
            np.divmod(coverage.argmax(), coverage.shape[1])[::-1], (len(_ANGLES), 1)
        ).astype(np.float64)
    best = (points @ _DIRECTIONS + beyond[:, None]).argmax(0)
    extremes: Float64 = points[best] + beyond[best, None] * _DIRECTIONS.T
    return extremes


def view_pairs(table: Turntable) -> Indices:
    """(P, 2) frames that are neither alike nor opposite."""
    forwards = table.rotations[:, 2]
    pairs = np.argwhere(np.triu(np.abs(forwards @ forwards.T + 0.1) < 0.85, 1))
    return pairs[np.random.default_rng(0).permutation(len(pairs))[:_MOST_PAIRS]]


def _heights(table: Turntable, pairs: Indices, points: Float64) -> tuple[Float64, Float64]:
    """(P, 2, K): how far the planes through (P, 2, K, 2) points pass from the origin; and (P, 2, 2),
    the direction in each picture in which that grows."""
    rotations, frames = table.rotations[pairs], table.frames[pairs]
    normal, middle = np.cross(rotations[:, 0, 2], rotations[:, 1, 2]), rotations[:, :, 2].sum(1)
    axes = np.stack([normal, middle], -1)
    axes = rotations @ (axes / np.linalg.norm(axes, axis=1, keepdims=True))[:, None]
    offsets = (points - frames[..., None, :2]) / np.exp(frames[..., None, 2:]) @ axes[..., :2, :]
    lean = np.maximum(1 + table.shared[2] * offsets[..., 1] / axes[..., 2:, 1], 0.3)
    return offsets[..., 0] / lean, axes[..., :2, 0] / np.exp(frames[..., 2:])


def add_outlines(
    equations: Equations,
    outlines: Float64,
    pairs: Indices,
    table: Turntable,
    outlier: float,
    weight: float,
) -> Float64:
    """`outlines` holds each frame's extreme points. Returns the residuals in pixels."""
    candidates = outlines[pairs]
    heights = _heights(table, pairs, candidates)[0]
    touching = np.stack([heights.argmin(2), heights.argmax(2)], -1)
    points = np.take_along_axis(candidates, touching[..., None], 2)
    heights, across = _heights(table, pairs, points)
    residual = heights[:, 1] - heights[:, 0]

    slopes = np.empty((len(pairs), 2, SHARED + 6))
    for i, nudge in enumerate(_NUDGES):
        nudged = _heights(
            table._replace(shared=table.shared + nudge * np.eye(SHARED)[i]), pairs, points
        )[0]
        slopes[..., i] = (residual - nudged[:, 1] + nudged[:, 0]) / nudge
    for view, sign in enumerate((-1, 1)):
        first = SHARED + 3 * view
        slopes[..., first : first + 2] = sign * across[:, view, None]
        slopes[..., first + 2] = sign * heights[:, view]
    # Measured against the pair's mean scale, or enlarging every frame would shrink every residual.
    slopes[..., [SHARED + 2, SHARED + 5]] -= residual[..., None] / 2
    weighted = slopes * (weight / (1 + (residual / outlier) ** 2))[..., None]
    places = unknowns_of(pairs)
    np.add.at(equations.hessian, (places[:, :, None], places[:, None]), weighted.mT @ slopes)
    np.add.at(equations.gradient, places, (residual[:, None] @ weighted)[:, 0])
    misses: Float64 = np.abs(residual).ravel()
    return misses
