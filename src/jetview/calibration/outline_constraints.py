"""What silhouettes say about cameras.

A plane through two cameras that touches the object touches both of its outlines. That ties views
together however far apart they are, so it removes the drift that chained tracks have.
"""

import numpy as np

from jetview.arrays import Float32, Float64, Indices
from jetview.calibration.turntable import NUDGES, NormalEquations, Unknown
from jetview.geometry.camera import Camera

_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_MOST_PAIRS = 500


def extreme_points(coverage: Float32) -> Float64:
    """(96, 2): the outline's sub-pixel outermost point in each direction."""
    inside = coverage >= min(0.25, coverage.max())
    rim = inside.copy()
    rim[1:-1, 1:-1] &= ~(
        inside[:-2, 1:-1] & inside[2:, 1:-1] & inside[1:-1, :-2] & inside[1:-1, 2:]
    )
    points, beyond = np.argwhere(rim)[:, ::-1], coverage[rim] - 0.5
    best = (points @ _DIRECTIONS + beyond[:, None]).argmax(0)
    extremes: Float64 = points[best] + beyond[best, None] * _DIRECTIONS.T
    return extremes


def view_pairs(cameras: Camera) -> Indices:
    """(P, 2) frames that are neither alike nor opposite."""
    forwards = cameras.rotation[:, 2]
    order = np.random.default_rng(0).permutation(np.column_stack(np.triu_indices(len(forwards), 1)))
    cosines = np.vecdot(*forwards[order.T])
    pairs: Indices = order[(cosines < 0.9) & (cosines > -0.9)][:_MOST_PAIRS]
    return pairs


def _pencil(first: Float64, second: Float64) -> Float64:
    """(..., 3, 2) from two cameras' (..., 4) homogeneous centres: with these vectors n and g, the
    plane through both cameras and the point X passes the origin at n.X / (1 - g.X)."""
    (a, near_a), (b, near_b) = ((c[..., :3], c[..., 3:]) for c in (first, second))
    normal, cosine = np.cross(a, b), np.vecdot(a, b)[..., None]
    slope = ((near_a - cosine * near_b) * a + (near_b - cosine * near_a) * b) / (1 - cosine**2)
    return np.stack([normal / np.sqrt(1 - cosine**2), slope], -1)


def _heights(world: Float64, pencil: Float64) -> Float64:
    across, towards = np.moveaxis(world @ pencil, -1, 0)
    return np.asarray(across / np.maximum(1 - towards, 0.3))


def _centres(cameras: Camera) -> Float64:
    """(..., 4): the direction to each camera, and the inverse of its distance."""
    nearness = (
        1 / cameras.distance / np.sqrt(1 + np.square(cameras.offset).sum(-1) / cameras.distance**2)
    )
    return np.concatenate([cameras.towards, nearness[..., None]], -1)


def _lifted(outlines: Float64, cameras: Camera) -> Float64:
    """`cameras.unproject(outlines, 0)`, as one product."""
    x, y, origin = np.moveaxis(cameras.unproject(np.eye(3, 2), 0), -2, 0)
    homogeneous = np.concatenate([outlines, np.ones_like(outlines[..., :1])], -1)
    world: Float64 = homogeneous @ np.stack([x - origin, y - origin, origin], -2)
    return world


def tangent_residuals(
    outlines: Float64, pairs: Indices, cameras: Camera
) -> tuple[Float64, Indices]:
    """(P, 2): the gaps between the two views' planes on either side of the object, in pixels; and
    (P, 2 views, 2 sides): which extreme points they touch."""
    centres, world = _centres(cameras), _lifted(outlines, cameras)
    heights = _heights(world[pairs], _pencil(*centres[pairs.T])[:, None])
    touching = np.stack([heights.argmin(2), heights.argmax(2)], -1)
    first, second = np.take_along_axis(heights, touching, 2).swapaxes(0, 1)
    return second - first, touching


def add_outlines(
    equations: NormalEquations,
    outlines: Float64,
    pairs: Indices,
    touching: Indices,
    nudged: Camera,
    weights: Float64,
) -> None:
    """`outlines` holds each frame's extreme points, and `weights` one for each residual."""
    centres, world = _centres(nudged)[pairs], _lifted(outlines[:, None], nudged)
    world = world[pairs[:, :, None], :, touching].swapaxes(2, 3)  # (P, view, nudge, side, 3)
    gaps = []
    for own in (0, 1):
        first, second = (slice(None if view == own else 1) for view in (0, 1))
        pencil = _pencil(centres[:, 0, first], centres[:, 1, second])
        gaps.append(_heights(world[:, 1, second], pencil) - _heights(world[:, 0, first], pencil))
    residuals = gaps[0][:, 0]
    slopes = (residuals[:, None, None] - np.stack(gaps, 1)[:, :, 1:]) / NUDGES[:, None]
    # Measured against the pair's mean scale, or enlarging every frame would shrink every residual.
    slopes[:, :, Unknown.LOG_SCALE] -= residuals[:, None] / 2
    slopes = slopes.reshape(len(pairs), -1, 2)
    weighted = slopes * weights[:, None]
    equations.add(pairs, weighted @ slopes.mT, (weighted @ residuals[..., None])[..., 0])
