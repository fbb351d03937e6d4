"""The space that the x and y coordinate vectors of an object's views span."""

import math

import numpy as np

from jetview import arguments as check
from jetview.arrays import ArrayLike, Float64
from jetview.errors import InputError
from jetview.once import once

RIGID_RANK = 4  # X, Y, Z and 1
ROUNDING = 1e-6  # relative; points often come as float32


class ViewSpace:
    """The `rank`-dimensional space nearest to the model views, which holds the constant vector.

    `basis` is (rank, N) with orthonormal rows, the last one constant. `vectors` is (2 V, N): the
    centred x and y vectors of view 0, then of view 1, and so on.
    """

    def __init__(self, model_views: ArrayLike, rank: int, noise: float) -> None:
        self.rank = check.whole_number(rank, "rank", RIGID_RANK)
        self.noise = check.number_within(noise, "noise", 0, 1e12)
        self.views = _checked_views(model_views, self.rank)
        count = self.views.shape[1]
        vectors = self.views.swapaxes(1, 2).reshape(-1, count)
        self.centres = vectors.sum(1, keepdims=True) / count
        self.vectors = vectors - self.centres
        directions, strengths, mixtures = np.linalg.svd(self.vectors.T, full_matrices=False)
        # Noise alone gives singular values up to about this.
        floor = self.noise * (math.sqrt(count) + math.sqrt(len(vectors))) + ROUNDING * strengths[0]
        kept = self.rank - 1
        if strengths[kept - 1] <= floor:
            raise InputError(self._why_degenerate(int((strengths > floor).sum()), floor))
        self.basis = np.empty((self.rank, count))
        self.basis[:kept], self.basis[kept] = directions.T[:kept], count**-0.5
        self._strengths, self._mixtures = strengths[:kept], mixtures[:kept]

    def _why_degenerate(self, spanned: int, floor: float) -> str:
        if spanned < 2:
            return "the model's points lie on one line or at one place"
        if spanned > 2:
            return f"the model views span {spanned + 1} dimensions, too few for rank={self.rank}"
        views = self.vectors[0::2] + 1j * self.vectors[1::2]
        first = views[np.abs(views).sum(1).argmax()]
        turned = np.outer(views @ first.conj() / np.vdot(first, first), first)
        for copies, cause in (
            (first, "are identical, apart from position"),
            (turned, "differ only by in-plane rotation and scale"),
        ):
            if np.linalg.norm(views - copies, axis=1).max() <= 3 * floor:
                return f"the model views {cause}; the object must turn in depth between them"
        return "the model views are affine copies: the object is planar, or turns too little"

    def combination(self, coordinates: Float64) -> Float64:
        """(..., 2, 2 V): the smallest coefficients of `vectors` that reach these coordinates."""
        return np.asarray(coordinates[..., :-1] / self._strengths @ self._mixtures)

    @once
    def summing(self) -> Float64:
        """(rank,): takes coordinates to the sum of their `combination`."""
        return np.asarray(self.combination(np.eye(self.rank)).sum(1))

    def rigidity(self, coordinates: Float64) -> Float64:
        """(..., 2): (|a|^2 - |b|^2) and 2 a.b, over |a|^2 + |b|^2, in the object's own axes."""
        metric = self._metric
        axes = coordinates[..., :-1] / self._strengths
        products = axes @ metric @ axes.swapaxes(-1, -2)
        aa, bb, ab = products[..., 0, 0], products[..., 1, 1], products[..., 0, 1]
        size = np.where(aa + bb > 0, aa + bb, np.nan)
        return np.stack([(aa - bb) / size, 2 * ab / size], -1)

    @once
    def _metric(self) -> Float64:
        """The symmetric G for which every model view has a'Ga = b'Gb and a'Gb = 0."""
        if self.rank != RIGID_RANK:
            raise InputError(f"rigidity is defined for rank={RIGID_RANK}, not {self.rank}")
        if len(self.views) < 3:
            raise InputError("rigidity needs three model views; two cannot tell rigid from affine")
        a, b = self._mixtures.T[0::2, :, None], self._mixtures.T[1::2, :, None]
        terms = np.concatenate([a * a.mT - b * b.mT, a * b.mT + b * a.mT])
        rows, columns = np.triu_indices(3)
        equations = (terms * (2 - np.eye(3)))[:, rows, columns]
        _, strengths, solutions = np.linalg.svd(equations, full_matrices=False)
        if strengths[4] <= strengths[0] * (ROUNDING + 2 * self.noise / self._strengths[-1]):
            raise InputError("rigidity needs model views from three different directions")
        metric = np.empty((3, 3))
        metric[rows, columns] = metric[columns, rows] = solutions[-1]
        metric *= np.sign(metric.trace())
        if np.linalg.eigvalsh(metric)[0] <= 0:
            raise InputError("no rigid object has these model views, or they are too noisy to tell")
        return metric


def _checked_views(model_views: ArrayLike, rank: int) -> Float64:
    views = check.as_points(model_views, "model_views").copy()
    if views.ndim != 3:
        raise ValueError(f"model_views must have shape (V, N, 2), got {views.shape}")
    if not np.isfinite(views).all():
        raise InputError("model_views holds NaN or infinity; keep the points that every view shows")
    if len(views) < rank // 2:
        raise InputError(f"too few model views: {len(views)}, where rank={rank} needs {rank // 2}")
    if views.shape[1] <= rank:
        raise InputError(
            f"too few points: {views.shape[1]}, where rank={rank} needs {rank + 1}, "
            f"since any {rank} points fit"
        )
    return views
