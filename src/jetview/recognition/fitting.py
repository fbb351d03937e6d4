"""Weighted and outlier-robust least squares of point sets in a space of coordinate vectors.

Coordinates lie along the last axis here, as (..., 2, N), and leading axes broadcast.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from jetview import arguments as check
from jetview.arrays import ArrayLike, Bools, Float64

_ROBUST_ROUNDS = 5
_RIDGE = 1e-13  # makes the solve a pseudo-inverse where the visible points leave a direction free
_TINY = 1e-300


class Queries(NamedTuple):
    """Point sets about their weighted centres. A hidden point is at 0 and has the weight 0."""

    centred: Float64  # (..., 2, N)
    centre: Float64  # (..., 2, 1)
    weights: Float64  # (..., 1, N), with the sum 1
    total: Float64  # (..., 1, 1): the sum of the weights as they were given
    hidden: Bools  # (..., 1, N)

    @property
    def spread(self) -> Float64:
        """(...): the mean squared distance from the centre."""
        return self.mean_square(self.centred)

    @property
    def counted(self) -> Float64:
        """(...): how many points have a say."""
        return np.asarray(np.sign(self.weights).sum((-2, -1)))

    def mean_square(self, vectors: Float64) -> Float64:
        return np.asarray((self.weights * vectors * vectors).sum((-2, -1)))


def as_queries(points: ArrayLike, weights: ArrayLike | None, count: int) -> Queries:
    rows = check.as_points(points)
    if rows.shape[-2] != count:
        raise ValueError(
            f"points must have the model's {count} points, in its order and with NaN for hidden "
            f"ones; got {rows.shape[-2]}"
        )
    vectors = rows.mT.copy()
    if np.isinf(vectors).any():
        raise ValueError("points holds infinity; mark a hidden point with NaN")
    hidden = np.isnan(vectors[..., :1, :] + vectors[..., 1:, :])
    np.copyto(vectors, 0, where=hidden)
    given = 1.0 if weights is None else _checked_weights(weights, rows.shape[:-1])[..., None, :]
    shares = np.where(hidden, 0.0, given)
    total = shares.sum(-1, keepdims=True)
    shares /= total + _TINY
    centre = vectors @ shares.mT
    np.subtract(vectors, centre, out=vectors, where=~hidden)
    return Queries(vectors, centre, shares, total, hidden)


def _checked_weights(weights: ArrayLike, shape: tuple[int, ...]) -> Float64:
    array = np.asarray(weights, np.float64)
    if array.shape not in (shape, shape[-1:]):
        raise ValueError(f"weights must have one number per point, {shape}, got {array.shape}")
    if array.size and not 0 <= array.min() <= array.max() < np.inf:
        raise ValueError("weights must be finite and not negative")
    return array


def fit(basis: Float64, queries: Queries, robust: float | None = None) -> Float64:
    """(..., 2, rank): the x and y vectors' coordinates in the rows of `basis`, (..., rank, N).

    With `robust`, points are reweighted by Geman and McClure's function. Its width follows the
    weighted miss down to `robust`, so that a first fit that outliers spoilt loses no good points.
    """
    coordinates = _solve(basis, queries.centred, queries.weights)
    if robust is None:
        return coordinates
    least = check.number_within(robust, "robust", 1e-9, 1e12) ** 2
    weights = queries.weights
    for _ in range(_ROBUST_ROUNDS):
        squares = np.square(coordinates @ basis - queries.centred)
        squares = squares[..., :1, :] + squares[..., 1:, :]
        width = np.maximum(0.5 * (squares @ weights.mT), least)
        weights = queries.weights * np.square(width / (width + squares))
        weights /= weights.sum(-1, keepdims=True) + _TINY
        coordinates = _solve(basis, queries.centred, weights)
    return coordinates


def _solve(basis: Float64, vectors: Float64, weights: Float64) -> Float64:
    weighted = basis * weights
    gram = weighted @ basis.mT + _ridge(*basis.shape[-2:])
    return np.asarray(np.linalg.solve(gram, weighted @ vectors.mT).mT)


@cache
def _ridge(rank: int, count: int) -> Float64:
    return np.eye(rank) * (_RIDGE / count)


def relative_residual(basis: Float64, rank: ArrayLike, queries: Queries) -> Float64:
    """The RMS miss over the RMS radius; infinite where the visible points could not have missed."""
    missed = queries.mean_square(fit(basis, queries) @ basis - queries.centred)
    spread = queries.spread
    rounding = np.square(1e-14 * queries.centre).sum((-2, -1))
    testable = (queries.counted > np.asarray(rank)) & (spread > rounding)
    return np.where(testable, np.sqrt(missed / (spread + _TINY)), np.inf)
