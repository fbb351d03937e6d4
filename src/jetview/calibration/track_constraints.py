"""What tracked points say about cameras. The points themselves are eliminated."""

from typing import NamedTuple

import numpy as np

from jetview.arrays import Float64
from jetview.calibration.tracks import Tracks
from jetview.calibration.turntable import NUDGES, UNKNOWNS, NormalEquations
from jetview.geometry.camera import Camera


class Triangulation(NamedTuple):
    """Of G groups of N points in L frames; x and y count as 2 L observations."""

    world: Float64  # (G, N, 3)
    residuals: Float64  # (G, N, L, 2), in pixels
    weights: Float64  # (G, N, 2 L, 1), with outliers weighed down
    slopes: Float64  # (G, N, 2 L, 3): of the pictures' points by the world's
    covariance: Float64  # (G, N, 3, 3)
    depths: Float64  # (G, N, L, 1), over that of the origin

    def misses(self, tracks: Tracks) -> Float64:
        """(G, N): the RMS of each point's residuals, over the freedom that triangulation leaves."""
        squares = (np.square(self.residuals).sum(3) * tracks.weights).sum(2)
        count = np.maximum(np.count_nonzero(tracks.weights, axis=2), 2)
        return np.asarray(
            np.sqrt(squares * count / (2 * count - 3) / (tracks.weights.sum(2) + 1e-30))
        )


def triangulate(tracks: Tracks, cameras: Camera, robust_scale: float) -> Triangulation:
    """Intersects the rays, and then takes Gauss-Newton steps on the reprojection error."""
    (groups, count, length), matrices = tracks.weights.shape, cameras.projection[tracks.frames]
    world, seen, weights = np.zeros((groups, count, 3)), tracks.points, tracks.weights[..., None]
    depths, residuals = np.ones_like(weights), tracks.points - matrices[:, None, :, :2, 3]
    flat = matrices.reshape(groups, 3 * length, 4)
    for _ in range(3):
        slopes = matrices[:, None, :, :2, :3] - seen[..., None] * matrices[:, None, :, 2:, :3]
        slopes = (slopes / depths[..., None]).reshape(groups, count, 2 * length, 3)
        doubled = weights.repeat(2, 2)
        weighted = (slopes * doubled).mT
        covariance = _inverse(weighted @ slopes + 1e-6 * np.eye(3))
        world += (covariance @ (weighted @ residuals.reshape(groups, count, -1, 1)))[..., 0]
        image = (world @ flat[..., :3].mT + flat[:, None, :, 3]).reshape(groups, count, length, 3)
        depths = np.maximum(image[..., 2:], 0.2)
        seen = image[..., :2] / depths
        residuals = tracks.points - seen
        # A false step spoils every later point of its track.
        worst = np.maximum.accumulate(np.square(residuals).sum(3, keepdims=True), 2)
        weights = tracks.weights[..., None] / (1 + worst / robust_scale**2)
    return Triangulation(world, residuals, doubled, slopes, covariance, depths)


def _inverse(symmetric: Float64) -> Float64:
    """Of many 3 x 3 matrices by their cofactors, which takes a fifth of LAPACK's time."""
    a, b, c, _, d, e, _, _, f = np.moveaxis(symmetric.reshape(*symmetric.shape[:-2], 9), -1, 0)
    x, y, z = d * f - e * e, c * e - b * f, b * e - c * d
    cofactors = np.stack(
        [x, y, z, y, a * f - c * c, b * c - a * e, z, b * c - a * e, a * d - b * b], -1
    )
    inverse: Float64 = cofactors / np.maximum(a * x + b * y + c * z, 1e-18)[..., None]
    return inverse.reshape(symmetric.shape)


def add_tracks(
    equations: NormalEquations, tracks: Tracks, found: Triangulation, nudged: Camera, weight: float
) -> None:
    """`nudged` is as `with_nudges` gives it."""
    (groups, count, length), matrices = tracks.weights.shape, nudged.projection
    by_unknown = ((matrices[:, 1:] - matrices[:, :1]) / NUDGES[:, None, None])[tracks.frames]
    homogeneous = np.concatenate([found.world, np.ones((groups, count, 1))], 2)
    moved = homogeneous @ by_unknown.swapaxes(2, 3).reshape(groups, -1, 4).mT
    moved = moved.reshape(groups, count, length, 3, UNKNOWNS)
    seen = tracks.points - found.residuals
    jacobian = (moved[..., :2, :] - seen[..., None] * moved[..., 2:, :]) / found.depths[..., None]
    weighted = jacobian * found.weights.reshape(groups, count, length, 2, 1)
    gradients = np.einsum("gnlak,gnla->glk", weighted, found.residuals)
    coupling = found.slopes.reshape(groups, count, length, 2, 3).mT @ weighted
    coupling = coupling.swapaxes(2, 3).reshape(groups, count, 3, -1)
    size = length * UNKNOWNS
    hessians = -coupling.reshape(groups, -1, size).mT @ (found.covariance @ coupling).reshape(
        groups, -1, size
    )
    for frame in range(length):
        own = slice(frame * UNKNOWNS, (frame + 1) * UNKNOWNS)
        left, right = (
            part[:, :, frame].reshape(groups, -1, UNKNOWNS) for part in (weighted, jacobian)
        )
        hessians[:, own, own] += left.mT @ right
    equations.add(tracks.frames, weight * hessians, weight * gradients)
