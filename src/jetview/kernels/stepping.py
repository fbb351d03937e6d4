"""Matching by alternate sampling and solving, for the backends that have no kernel for both."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jetview.arrays import Array, Float32, Float64, Indices, Jets
from jetview.kernels.backend import Matches, Mode
from jetview.kernels.similarity import moved, phase


class Unfiltered(NamedTuple):
    """Stands for the responses of wavelets that are only ever summed directly."""

    images: Array  # (1, H, W)
    mode: Mode
    nbytes: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.images.shape[1:])


def match_in_steps(
    sample: Callable[[int, Float64], Jets],
    solve: Callable[[Jets, bool], tuple[Float32, Float32]],
    wave_vectors: Float64,
    shape: Sequence[int],
    view_of: Indices,
    guesses: Float64,
    targets: Jets,
    rounds: int,
) -> Matches:
    """sample(view, points) gives jets; solve(jets, already_close) their shifts and conditioning."""
    points, found = guesses.copy(), np.empty_like(targets)
    members = {view: np.flatnonzero(view_of == view) for view in np.unique(view_of).tolist()}
    for round_number in range(rounds):
        points = np.clip(points, -1, shape[::-1])
        for view, own in members.items():
            found[own] = sample(view, points[own])
        shift, conditioning = solve(found, round_number > 0)
        points += shift
    found = moved(found, shift, wave_vectors)
    strength = np.sqrt(np.vecdot(found.view(np.float32), found.view(np.float32)))
    return Matches(points, found, phase(targets, found), conditioning, strength)
