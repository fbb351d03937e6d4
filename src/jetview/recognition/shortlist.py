"""Ranks known views against a whole portrait, in so few dimensions that their number hardly matters."""

import numpy as np

from jetview.arrays import Float32
from jetview.kernels.similarity import unit

_DIMENSIONS, _BASIS_VIEWS = 128, 600


def gist(portrait: Float32) -> Float32:
    """A unit vector: the portrait's magnitudes on half as fine a grid."""
    cells = portrait[..., :-1]
    return unit((cells[::2, ::2] + cells[1::2, ::2] + cells[::2, 1::2] + cells[1::2, 1::2]).ravel())


class Shortlist:
    def __init__(self, gists: Float32) -> None:
        self._mean = gists.mean(0)
        some = gists[np.random.default_rng(0).permutation(len(gists))[:_BASIS_VIEWS]] - self._mean
        directions = np.linalg.eigh(some @ some.T)[1][:, -_DIMENSIONS:].T @ some
        self._basis = np.linalg.qr(directions.T)[0].T.copy()
        self._known = (gists - self._mean) @ self._basis.T
        self._lengths = np.vecdot(self._known, self._known)

    def distances(self, portrait: Float32) -> Float32:
        """Squared, to each known view."""
        own = gist(portrait) - self._mean
        distances: Float32 = self._lengths - 2 * (self._known @ (self._basis @ own)) + own @ own
        return distances
