"""How a textured backdrop moves between pictures, when the camera does not stand quite still."""

import numpy as np

from jetview.arrays import Float64
from jetview.graphs.graph import Lattice
from jetview.graphs.search import disc_offsets
from jetview.graphs.vertex_tracker import VertexTracker
from jetview.kernels.responses import Responses

STILL = np.eye(2, 3)
_BAND, _POINTS_ACROSS = 0.14, 24  # of the picture, along its border
_FAINTEST, _SURE = 0.004, 0.9  # a jet's norm; its phase agreement
_LEAST_SHARE = 0.3  # of the border that must be textured and move as one
_MISS = 0.4  # pixels


def backdrop_motion(here: Responses, there: Responses) -> Float64 | None:
    """(2, 3): the affine map that takes the border's texture there. None if it has none."""
    size = np.array(here.shape[::-1])
    points = Lattice(here.shape, size.max() / _POINTS_ACROSS).on(np.ones(here.shape, np.float32))
    points = points[(np.minimum(points, size - 1 - points) < _BAND * size).any(1)]
    jets, least = here.jets(points, 1), max(_LEAST_SHARE * len(points), 6)
    textured = np.linalg.norm(jets, axis=1) > _FAINTEST
    if np.count_nonzero(textured) < least:
        return None
    points, seeds = points[textured], disc_offsets(2 * here.bank.reach, here.bank)
    found = VertexTracker(points, jets[textured]).seek([there], points[:, None] + seeds)
    held = (found.agreement > _SURE) & (found.conditioning > 0.2)
    if np.count_nonzero(held) < least:
        return None
    rows, moved = np.column_stack([points, np.ones(len(points))])[held], found.points[held]
    motion = STILL + np.outer(np.median(moved - points[held], 0), [0, 0, 1])
    for scale in (4 * _MISS, 2 * _MISS, _MISS, _MISS):
        misses = np.linalg.norm(rows @ motion.T - moved, axis=1)
        weights = 1 / (1 + (misses[:, None] / scale) ** 2)
        motion = np.linalg.lstsq(rows * weights, moved * weights)[0].T
    return motion if np.count_nonzero(misses < 2 * _MISS) >= least else None


def moved_by(motion: Float64, points: Float64) -> Float64:
    return points @ motion[:, :2].T + motion[:, 2]


def magnified(motion: Float64, factor: float) -> Float64:
    """The same motion in pictures that are larger by this factor."""
    corner = moved_by(motion, np.full(2, 0.5 / factor - 0.5))
    return np.column_stack([motion[:, :2], (corner + 0.5) * factor - 0.5])
