"""Basri and Ullman's linear operator, which tells one object's views from all other point sets."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from jetview import arguments as check
from jetview.arrays import ArrayLike, Bools, Float64
from jetview.recognition.fitting import Queries, as_queries, fit, relative_residual
from jetview.recognition.view_space import RIGID_RANK, ROUNDING, ViewSpace


class Combination(NamedTuple):
    """A view as `np.einsum("avc,vnc->na", factors, model_views) + offset`."""

    factors: Float64  # (..., 2, V, 2): for its x and y, of each model view's x and y
    offset: Float64  # (..., 2)


class RecognitionOperator:
    """Recognises the object whose corresponding points `model_views`, (V, N, 2), shows.

    `rank` is 4 for points fixed on the object, and up to 2 V + 1 for smooth boundaries. `noise` is
    the deviation of the model's coordinates, in pixels. `q` is the operator's answer to a view of
    the object: 0, or a familiar view as (N, 2) points.

    Methods take `points` as (N, 2) or (..., N, 2), with NaN for hidden ones, and `weights` as (N,)
    or (..., N), in proportion to the inverse of each point's variance. `robust` is the miss, in
    pixels, beyond which a point is more likely a false match than noise.
    """

    def __init__(
        self,
        model_views: ArrayLike,
        rank: int = RIGID_RANK,
        noise: float = 0.0,
        q: ArrayLike = 0,
    ) -> None:
        self.space = ViewSpace(model_views, rank, noise)
        self.q = _checked_q(q, self.space.views)

    def __repr__(self) -> str:
        views, points, _ = self.space.views.shape
        return f"<RecognitionOperator of {views} views, {points} points, rank {self.space.rank}>"

    def residual(self, points: ArrayLike, weights: ArrayLike | None = None) -> Float64:
        """The RMS distance from the nearest view, over the points' RMS radius: from 0 to 1.

        Infinite where no more than `rank` points are visible, or all are at one place.
        """
        queries = self._queries(points, weights)
        return relative_residual(self.space.basis, self.space.rank, queries)[()]

    def threshold(
        self,
        points: ArrayLike,
        noise: float,
        false_rejection: float = 0.01,
        weights: ArrayLike | None = None,
    ) -> Float64:
        """The residual that the share `false_rejection` of true views like this one exceeds.

        `noise` is the deviation in pixels of each coordinate of a point with the weight 1.
        """
        noise = check.number_within(noise, "noise", 0, 1e12)
        level = check.number_within(false_rejection, "false_rejection", 1e-12, 0.5)
        queries = self._queries(points, weights)
        counted, total = queries.counted, queries.total[..., 0, 0]
        # A combination of the model's views carries the same combination of their noise.
        factors = self.space.combination(fit(self.space.basis, queries))
        carried = self.space.noise**2 * (total / np.maximum(counted, 1))[..., None, None]
        covariance = noise**2 * np.eye(2) + carried * (factors @ factors.mT)
        limit = _quantile_of_squares(covariance, np.maximum(counted - self.space.rank, 1), level)
        size = total * queries.spread
        return np.maximum(np.sqrt(limit / np.where(size > 0, size, np.inf)), ROUNDING)

    def accepts(
        self,
        points: ArrayLike,
        noise: float,
        false_rejection: float = 0.01,
        weights: ArrayLike | None = None,
    ) -> Bools:
        """Whether `residual` is within `threshold`."""
        limit = self.threshold(points, noise, false_rejection, weights)
        return self.residual(points, weights) <= limit

    def misses(
        self, points: ArrayLike, weights: ArrayLike | None = None, robust: float | None = None
    ) -> Float64:
        """(..., N): each point's distance from its prediction, in pixels; NaN if it is hidden."""
        queries = self._queries(points, weights)
        missed = self._coordinates(queries, robust) @ self.space.basis - queries.centred
        distances = np.hypot(missed[..., 0, :], missed[..., 1, :])
        return np.where(queries.hidden[..., 0, :], np.nan, distances)

    def predict(
        self, points: ArrayLike, weights: ArrayLike | None = None, robust: float | None = None
    ) -> Float64:
        """(..., N, 2): the nearest view of the object, hidden points included."""
        queries = self._queries(points, weights)
        return (self._coordinates(queries, robust) @ self.space.basis + queries.centre).mT

    def coefficients(
        self, points: ArrayLike, weights: ArrayLike | None = None, robust: float | None = None
    ) -> Combination:
        """The smallest combination of the model views that gives `predict(points)`."""
        queries, space = self._queries(points, weights), self.space
        coordinates = self._coordinates(queries, robust)
        factors = space.combination(coordinates)
        centre = queries.centre + coordinates[..., -1:] * space.basis[-1, 0]
        offset = centre - factors @ space.centres
        return Combination(
            factors.reshape(*factors.shape[:-1], *space.views.shape[::2]), offset[..., 0]
        )

    def rigidity(
        self, points: ArrayLike, weights: ArrayLike | None = None, robust: float | None = None
    ) -> Float64:
        """(..., 2): the two quadratic constraints, stretch and shear, which are 0 for a rigid view.

        Their length is the same at any position, scale and roll. Needs three model views.
        """
        return self.space.rigidity(self._coordinates(self._queries(points, weights), robust))

    def apply(self, points: ArrayLike, weights: ArrayLike | None = None) -> Float64:
        """(..., N, 2): L applied to x and to y; a view with the `coefficients` a gives sum(a) q."""
        sums, rest = self._split(self._queries(points, weights))
        return (sums * self.q.T + rest).mT

    def recall(self, points: ArrayLike, weights: ArrayLike | None = None) -> Float64:
        """(..., N, 2): q plus what no view explains, brought to q's size; q itself for any view.

        Unlike `apply`, this has no factor sum(a), which at some poses is 0.
        """
        queries = self._queries(points, weights)
        size = self.q.var(0).sum()
        if size == 0:
            raise ValueError(
                "recall needs an operator whose q is a familiar view, such as q=model_views[0]"
            )
        spread = queries.spread[..., None, None]
        scale = np.sqrt(size / np.where(spread > 0, spread, np.nan))
        recalled: Float64 = self.q + (scale * self._split(queries)[1]).mT
        return recalled

    def matrix(self) -> Float64:
        """(2, N, N): L for x and for y, the weights of the one-layer network. Not kept."""
        basis = self.space.basis
        detector = np.eye(basis.shape[1]) - basis.T @ basis
        return np.asarray(detector + self.q.T[:, :, None] * (self.space.summing @ basis))

    def _queries(self, points: ArrayLike, weights: ArrayLike | None) -> Queries:
        return as_queries(points, weights, len(self.q))

    def _coordinates(self, queries: Queries, robust: float | None = None) -> Float64:
        """NaN where too few points are visible to fix a view."""
        coordinates = fit(self.space.basis, queries, robust)
        return np.where(queries.counted[..., None, None] < self.space.rank, np.nan, coordinates)

    def _split(self, queries: Queries) -> tuple[Float64, Float64]:
        """The sums of the coefficients, and the part that lies outside the space."""
        coordinates = self._coordinates(queries)
        rest = np.where(queries.hidden, 0, queries.centred - coordinates @ self.space.basis)
        return coordinates @ self.space.summing[:, None], rest


def _checked_q(q: ArrayLike, views: Float64) -> Float64:
    if isinstance(q, int | float) and q == 0:
        return np.zeros(views.shape[1:])
    points = check.as_point_rows(q, "q")
    if points.shape != views.shape[1:]:
        raise ValueError(f"q must have a model view's shape, {views.shape[1:]}, got {points.shape}")
    return points.copy()


def _quantile_of_squares(covariance: Float64, count: Float64, level: float) -> Float64:
    """What the sum of `count` squared Gaussian 2-vectors exceeds with the probability `level`.

    Satterthwaite's scaled chi-square, with Wilson and Hilferty's cube root for its quantile.
    """
    trace = covariance[..., 0, 0] + covariance[..., 1, 1]
    variance = 2 / 9 * np.square(covariance).sum((-2, -1)) / (count * trace**2 + 1e-300)
    cube_root = 1 - variance - NormalDist().inv_cdf(level) * np.sqrt(variance)
    return np.asarray(count * trace * cube_root**3)
