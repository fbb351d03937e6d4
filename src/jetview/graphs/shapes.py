"""How a graph may be distorted while it is matched. Points are complex numbers here, x + i y."""

from typing import NamedTuple

import numpy as np

from jetview.arrays import Array, Complex128, Float32, Float64, Indices

_NEAREST = 4  # neighbours of a node in a graph without edges


def as_complex(points: Array) -> Complex128:
    return points[..., 0] + 1j * points[..., 1]


def as_points(places: Complex128) -> Float64:
    return np.stack([places.real, places.imag], -1)


class Similarity(NamedTuple):
    """z -> turn z + shift"""

    turn: complex
    shift: complex

    def __call__(self, points: Float64) -> Float64:
        return as_points(self.turn * as_complex(points) + self.shift)

    def after(self, first: "Similarity") -> "Similarity":
        return Similarity(self.turn * first.turn, self.turn * first.shift + self.shift)

    @property
    def matrix(self) -> Float64:
        (a, b), (x, y) = as_points(np.array(self))
        return np.array([[a, -b, x], [b, a, y]])


def fit_similarity(rest: Float64, found: Float64, trust: Float32, slack: float) -> Similarity:
    """Robustly, and near the identity where the nodes are too few or too close to tell."""
    a, b, weights = as_complex(rest), as_complex(found), trust.astype(np.float64)
    for width in (3 * slack, slack, slack):
        weights = (weights + 1e-30) / (weights + 1e-30).sum()
        from_centre, to_centre = a - weights @ a, b - weights @ b
        turn = (weights @ (to_centre * from_centre.conj()) + 1) / (
            weights @ abs(from_centre) ** 2 + 1
        )
        shift = weights @ (b - turn * a)
        weights = trust / (1 + (abs(turn * a + shift - b) / width) ** 2) ** 2
    return Similarity(complex(turn), complex(shift))


class Springs:
    """The distortion is the sum over edges of the squared change of their vectors, over their squared
    lengths (Wiskott et al.). Its unit is the evidence of a match with a phase agreement of 0.75."""

    def __init__(self, rest: Float64, edges: Indices | None, stiffness: float) -> None:
        self._rest, self._stiffness = as_complex(rest), stiffness
        pairs = _nearest_pairs(self._rest) if edges is None else edges
        self._own, self._other = np.concatenate([pairs, pairs[:, ::-1]]).T
        lengths = np.maximum(abs(self._rest[self._own] - self._rest[self._other]), 1)
        self._constants = lengths**-2.0
        # A weak tie to its place in the rigid graph keeps a node without edges near it.
        self._hold = self._around(self._constants) + 60**-2

    @property
    def slack(self) -> Float64:
        """How far each node may easily move against its neighbours, in pixels."""
        slack: Float64 = np.maximum(0.25 / np.sqrt(self._stiffness * self._hold), 1)
        return slack

    def _around(self, values: Float64) -> Float64:
        return np.bincount(self._own, values, len(self._rest)).astype(np.float64)

    def _pull(self, moves: Complex128) -> Complex128:
        forces = self._constants * moves[self._other]
        return self._around(forces.real) + 1j * self._around(forces.imag)

    def _balanced(self, found: Float64, evidence: Float64) -> Complex128:
        """The nodes' moves, by Jacobi's iteration. Matches that tear the graph count less and less."""
        wanted = as_complex(found) - self._rest
        moves, weights = np.zeros_like(wanted), evidence / self._stiffness
        for _ in range(12):
            moves = (weights * self._hold * wanted + self._pull(moves)) / (
                (weights + 1) * self._hold
            )
            torn = abs(wanted - self._pull(moves) / self._hold) / (2 * self.slack)
            weights = evidence / self._stiffness / (1 + torn**2) ** 2
        return moves

    def expected(self, found: Float64, trust: Float32) -> Float64:
        return as_points(self._rest + self._pull(self._balanced(found, 20 * trust)) / self._hold)

    def settled(self, found: Float64, agreement: Float32) -> Float64:
        """Where matches and springs balance: a node without a match goes with its neighbours."""
        evidence = (np.maximum(agreement - 0.5, 0) / (1.001 - np.minimum(agreement, 1))) ** 2
        return as_points(self._rest + self._balanced(found, evidence))


def _nearest_pairs(places: Complex128) -> Indices:
    count, pairs = min(_NEAREST + 1, len(places)), []
    for rows in np.array_split(np.arange(len(places)), len(places) // 256 + 1):
        nearest = abs(places[rows, None] - places).argpartition(count - 1, 1)[:, :count]
        pairs.append(np.column_stack([rows.repeat(count), nearest.ravel()]))
    both = np.sort(np.concatenate(pairs), 1)
    return np.unique(both[both[:, 0] != both[:, 1]], axis=0)
