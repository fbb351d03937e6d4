"""What tracked points say about cameras. The points themselves are eliminated."""

from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Float64
from jetview.calibration.tracks import Tracks
from jetview.calibration.turntable import NUDGES, UNKNOWNS, NormalEquations
from jetview.geometry.camera import Camera


class Triangulation(NamedTuple):
    """Of G groups of N points in L frames; see `cpp/calibration/triangulation.h`."""

    world: Float64  # (G, N, 3)
    misses: Float64  # (G, N), in pixels
    trust: Float64  # (G, N): the weight in the second frame, with outliers weighed down
    blocks: Float64  # (G, L, UNKNOWNS, UNKNOWNS)
    gradients: Float64  # (G, L * UNKNOWNS)
    coupling: Float64  # (G, 3 N, L * UNKNOWNS)


def triangulate(
    tracks: Tracks, nudged: Camera, robust_scale: float, with_slopes: bool
) -> Triangulation:
    """`nudged` is as `with_nudges` gives it. `add_tracks` needs the slopes."""
    matrices, slopes = nudged.projection, None
    if with_slopes:
        slopes = ((matrices[:, 1:] - matrices[:, :1]) / NUDGES[:, None, None])[tracks.frames]
    cameras = matrices[tracks.frames, 0]
    return Triangulation(
        *_core.triangulate(tracks.points, tracks.weights, cameras, slopes, robust_scale)
    )


def add_tracks(
    equations: NormalEquations, tracks: Tracks, found: Triangulation, weight: float
) -> None:
    (groups, length), frame = tracks.frames.shape, np.arange(tracks.frames.shape[1])
    hessians = -(found.coupling.mT @ found.coupling)
    by_frame = hessians.reshape(groups, length, UNKNOWNS, length, UNKNOWNS)
    by_frame[:, frame, :, frame] += found.blocks.swapaxes(0, 1)
    equations.add(tracks.frames, weight * hessians, weight * found.gradients)
