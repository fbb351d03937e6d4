"""One image with its Gabor responses, from which jets are sampled and in which they are sought."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jetview import arguments as check
from jetview.arrays import Array, ArrayLike, Bools, Float64, Indices, Jets
from jetview.kernels import foreign
from jetview.kernels.backend import Matches, Mode
from jetview.threads import thread_count

if TYPE_CHECKING:
    from jetview.kernels.bank import GaborBank

# Pulls a vertex on a straight edge towards its prediction instead of letting it slide.
RIDGE = 3e-3


class Responses:
    """One image's responses, held at an eighth of the dense transform's size by the native backend.

    Make them with `GaborBank.responses`. The constructor neither checks nor copies the (H, W) image,
    from which points outside it are summed. Jets come in the library of the array `kind`.
    """

    def __init__(
        self, bank: "GaborBank", image: Array, mode: Mode, threads: int = 1, kind: Any = None
    ) -> None:
        self.bank, self.image, self.mode, self._kind = bank, image, mode, kind
        (self._ready,) = bank.kernels.respond(image[None], mode, threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Responses, (self.bank, self.image, self.mode, 1, self._kind)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.image.shape)

    @property
    def nbytes(self) -> int:
        return int(self._ready.nbytes + self.image.nbytes)

    @foreign.same_kind
    def jets(self, points: ArrayLike, threads: int | None = None) -> Jets:
        """(..., 2) -> (..., channels)."""
        rows = check.as_points(points)
        jets = self.bank.kernels.jets(
            self.image[None], self.mode, rows.reshape(1, -1, 2), self._ready, thread_count(threads)
        )
        own: Jets = foreign.like(self._kind, jets.reshape(*rows.shape[:-1], self.bank.channels))
        return own

    def contains(self, points: Float64) -> Bools:
        (height, width), (x, y) = self.shape, points.T
        inside: Bools = (np.minimum(x, y) >= -0.5) & (x <= width - 0.5) & (y <= height - 0.5)
        return inside


def match(
    frames: Sequence[Responses],
    frame_of: Indices | None,
    guesses: Float64,
    targets: Jets,
    rounds: int,
    ridge: float = RIDGE,
    threads: int = 1,
) -> Matches:
    """Moves each guess to where its target matches, in frames[frame_of[i]] or in the only frame."""
    index = np.zeros(len(guesses), np.int32) if frame_of is None else frame_of
    ready = [frame._ready for frame in frames]
    return frames[0].bank.kernels.match(ready, index, guesses, targets, rounds, ridge, threads)
