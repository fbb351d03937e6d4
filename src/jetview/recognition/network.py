"""Several objects' operators, applied side by side to the same point sets."""

from collections.abc import Mapping

import numpy as np

from jetview.arrays import Array, ArrayLike, Float64
from jetview.recognition.fitting import Queries, as_queries, relative_residual
from jetview.recognition.operator import RecognitionOperator

_NUMBERS_AT_ONCE = 1 << 17  # keeps the temporary arrays in cache


class RecognitionNetwork:
    """`models` maps names to operators, or to their model views; all have the same N points."""

    def __init__(self, models: Mapping[str, RecognitionOperator | ArrayLike]) -> None:
        if not models:
            raise ValueError("models is empty")
        self.operators = {name: _as_operator(name, model) for name, model in models.items()}
        self.names = list(models)
        bases = [operator.space.basis for operator in self.operators.values()]
        count = bases[0].shape[1]
        self._ranks = np.array([len(basis) for basis in bases])
        self._bases = np.zeros((len(bases), self._ranks.max(), count))
        for name, padded, basis in zip(self.names, self._bases, bases, strict=True):
            if basis.shape[1] != count:
                raise ValueError(
                    f"{name!r} has {basis.shape[1]} points, but {self.names[0]!r} has {count}"
                )
            padded[: len(basis)] = basis

    def residuals(self, points: ArrayLike, weights: ArrayLike | None = None) -> Float64:
        """(..., models): each operator's `residual`, in the order of `names`."""
        queries = as_queries(points, weights, self._bases.shape[2])
        parts = [part.reshape(-1, 1, *part.shape[-2:]) for part in queries]
        residuals = np.empty((len(parts[0]), len(self.names)))
        step = max(1, _NUMBERS_AT_ONCE // self._bases.size)
        for start in range(0, len(residuals), step):
            some = Queries._make(part[start : start + step] for part in parts)
            residuals[start : start + step] = relative_residual(self._bases, self._ranks, some)
        return residuals.reshape(*queries.centred.shape[:-2], len(self.names))

    def identify(
        self,
        points: ArrayLike,
        noise: float,
        false_rejection: float = 0.01,
        weights: ArrayLike | None = None,
    ) -> Array | str | None:
        """The name of the model with the least residual, or None if its operator rejects the view.

        Several queries give an array of these.
        """
        rows = np.asarray(points)
        best = self.residuals(rows, weights).argmin(-1)
        each = np.broadcast_to(1.0 if weights is None else weights, rows.shape[:-1])
        names = np.full(best.shape, None)
        for index in np.unique(best):
            name, own = self.names[index], best == index
            accepted = self.operators[name].accepts(rows[own], noise, false_rejection, each[own])
            names[own] = [name if yes else None for yes in accepted]
        return names[()]

    def matrix(self) -> Float64:
        """(2, models * N, N): one layer, with a block of output units for each model."""
        return np.concatenate([operator.matrix() for operator in self.operators.values()], axis=1)


def _as_operator(name: str, model: RecognitionOperator | ArrayLike) -> RecognitionOperator:
    try:
        return model if isinstance(model, RecognitionOperator) else RecognitionOperator(model)
    except ValueError as error:
        raise type(error)(f"{name!r}: {error}") from None
