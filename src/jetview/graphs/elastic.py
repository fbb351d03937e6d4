"""The local move of graph matching: each node goes where its jet fits, as far as a shape allows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float32, Float64, Indices, Jets
from jetview.kernels.backend import Matches
from jetview.kernels.responses import RIDGE, Responses, match

# From the nodes' (N, 2) positions and the trust in each, to where the others expect each one.
Shape = Callable[[Float64, Float32], Float64]
NO_OFFSETS = np.zeros((1, 2))
_PASSES = 3


class Nodes(NamedTuple):
    found: Matches
    experts: Indices  # for each node, the graph of the bunch whose jet fits best
    trust: Float32
    expected: Float64
    slack: Float64 | float

    @property
    def miss(self) -> Float64:
        distances: Float64 = np.hypot(*(self.found.points - self.expected).T)
        return distances

    @property
    def agreement(self) -> Float64:
        """That of the phases, and none where a node is far from its place."""
        fits: Float64 = 1 / (1 + (self.miss / (self.slack + 0.8)) ** 4)
        return np.maximum(self.found.agreement, 0) * fits


def fit_nodes(
    picture: Responses,
    targets: Jets,
    guesses: Float64,
    shape: Shape,
    slack: Float64 | float,
    offsets: Float64 = NO_OFFSETS,
    threads: int = 1,
) -> Nodes:
    """Seeks the (graphs, N, channels) targets from the (K, 2) offsets around (N, 2) guesses.

    Each node takes the match with the best agreement, less a penalty that grows with the square of
    its distance from the shape; `slack` pixels cost a tenth.
    """
    (graphs, count, channels), tries = targets.shape, len(offsets)
    seeds = np.tile(guesses + offsets[:, None], (graphs, 1, 1)).reshape(-1, 2)
    wanted = targets.repeat(tries, 0).reshape(-1, channels)
    matches = match([picture], None, seeds, wanted, 2, 10 * RIDGE, threads)
    places, agreement = matches.points.reshape(-1, count, 2), matches.agreement.reshape(-1, count)
    expected, looseness = guesses, 1 + np.abs(offsets).max() / slack
    for _ in range(_PASSES if len(places) > 1 else 1):
        strain = np.square(places - expected).sum(2) / (slack * looseness) ** 2
        best = (agreement - 0.1 * strain).argmax(0) * count + np.arange(count)
        trust = np.maximum(matches.agreement[best], 0.05) ** 4 * (matches.conditioning[best] + 0.05)
        expected, looseness = shape(matches.points[best], trust), np.sqrt(looseness)
    found = Matches._make(column[best] for column in matches)
    return Nodes(found, best // (tries * count), trust, expected, slack)


def telling(jets: Jets) -> Float32:
    """How much each of (..., N, channels) jets counts: a plain patch says nothing either way."""
    strength = np.linalg.norm(jets, axis=-1)
    usual = np.sort(strength, axis=None)[3 * strength.size // 4]
    weights: Float32 = np.minimum(strength / max(float(usual), 1e-30), 1)
    return weights
