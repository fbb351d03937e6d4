"""Ranks known views against a whole portrait, in so few dimensions that their number hardly matters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float32
from jetview.kernels.similarity import unit

_DIMENSIONS, _BASIS_VIEWS = 128, 600


def gist(portrait: Float32) -> Float32:
    """A unit vector: the portrait's magnitudes on half as fine a grid."""
    cells = portrait[..., :-1]
    return unit((cells[::2, ::2] + cells[1::2, ::2] + cells[::2, 1::2] + cells[1::2, 1::2]).ravel())


class Shortlist(NamedTuple):
    mean: Float32
    basis: Float32  # (dimensions, gist)
    known: Float32  # (views, dimensions)

    @classmethod
    def of(cls, parts: Sequence[Float32]) -> "Shortlist":
        """From each object's gists."""
        mean = np.sum([own.sum(0) for own in parts], 0) / np.float32(sum(map(len, parts)))
        random, each = np.random.default_rng(0), -(-_BASIS_VIEWS // len(parts))
        some = np.concatenate([random.permutation(own)[:each] for own in parts])
        some = random.permutation(some)[:_BASIS_VIEWS] - mean
        directions = np.linalg.eigh(some @ some.T)[1][:, -_DIMENSIONS:].T @ some
        basis = np.linalg.qr(directions.T)[0].T.copy()
        return cls(mean, basis, np.concatenate([(own - mean) @ basis.T for own in parts]))

    def distances(self, portraits: Sequence[Float32]) -> Float32:
        """(portraits, views), squared."""
        own = np.array([gist(portrait) for portrait in portraits]) - self.mean
        distances: Float32 = (-2 * own @ self.basis.T) @ self.known.T
        distances += np.einsum("ij,ij->i", self.known, self.known) + np.vecdot(own, own)[:, None]
        return distances
