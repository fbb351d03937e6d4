"""What a backend provides. Arguments arrive checked; see `jetview.arguments`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from jetview.arguments import one_of
from jetview.arrays import Array, Bools, Float32, Float64, Indices, Jets

if TYPE_CHECKING:
    from jetview.kernels.features import Features, Request

# Both in the order of the core's numbers.
MODES = ("reflect", "constant", "wrap", "mirror", "nearest")
PARTS = ("complex", "magnitude", "real")
RIDGE_OF_ONE_SOLVE = 1e-5  # of the trace; it keeps singular systems finite
Mode: TypeAlias = str | tuple[str, str]  # for both axes, or for y and for x


def border_mode(mode: Any) -> Mode:
    if isinstance(mode, tuple | list) and len(mode) == 2:
        return one_of(mode[0], "mode", MODES), one_of(mode[1], "mode", MODES)
    return one_of(mode, "mode", MODES)


def axis_modes(mode: Mode) -> tuple[str, str]:
    return (mode, mode) if isinstance(mode, str) else mode


class Matches(NamedTuple):
    points: Float64
    jets: Jets
    agreement: Float32  # phase similarity with the target
    conditioning: Float32  # 1 where both axes are equally well fixed, 0 on a straight edge
    strength: Float32  # the found jet's norm


class Drawing(Protocol):
    """A reconstruction in the form in which a backend compares it."""

    @property
    def picture(self) -> Float32: ...

    @property
    def blank(self) -> float:
        """E against a blank picture."""


class SampledCells(NamedTuple):
    """K cells of S samples, with N vertices and G entries in all, each cell's after the last's."""

    points: Sequence[Float64]  # S of (N, 2)
    jets: Sequence[Jets]  # S of (N, C)
    cameras: Float64  # (K, S, 3, 4); 0 for a sample that the cell lacks
    starts: Sequence[Drawing]  # of each cell's first sample
    vertex_bounds: Indices  # (K + 1,)
    entry_bounds: Indices  # (K + 1,)
    novels: Float64  # (G, 3, 4)
    weights: Float64  # (G, S)
    truths: Sequence[Drawing]  # (G,)
    is_sample: Bools  # (G,): the entry's graph is that of its heaviest sample
    placed: Float64 | None  # each entry's points in turn, if not by least squares

    def graphs(self, cell: int) -> tuple[Float64, Jets]:
        """(S, n, 2) and (S, n, C)."""
        own = slice(*self.vertex_bounds[cell : cell + 2])
        return np.array([p[own] for p in self.points]), np.array([j[own] for j in self.jets])

    def has(self, cell: int) -> Bools:
        present: Bools = self.cameras[cell].any((1, 2))
        return present


class Backend(Protocol):
    def transform(self, images: Array, mode: Mode, part: str, out: Array, threads: int) -> None:
        """(B, H, W) into (B, H, W, C)."""

    def features(self, images: Array, mode: Mode, request: "Request", threads: int) -> "Features":
        """Of (B, H, W); the moments always have axes for the blocks."""

    def respond(self, images: Array, mode: Mode, threads: int) -> Sequence[Any]:
        """Each image's responses, in a form of the backend's own that has `nbytes`."""

    def jets(self, images: Array, mode: Mode, points: Float64, ready: Any, threads: int) -> Jets:
        """(B, H, W) at (1 or B, N, 2). `ready` is None or the single image's responses."""

    def displacement(self, target: Jets, found: Jets, threads: int) -> tuple[Float32, Float32]:
        """(N, 2) shifts and (N,) conditioning."""

    def magnitude_similarity(self, a: Jets, b: Jets) -> Float32:
        """Between the rows of two (N, C)."""

    def match(
        self,
        views: Sequence[Any],
        view_of: Indices,
        guesses: Float64,
        targets: Jets,
        rounds: int,
        ridge: float,
        threads: int,
    ) -> Matches:
        """Samples and displaces `rounds` times; vertex i is sought in views[view_of[i]]."""

    def reconstruct(
        self, points: Float64, jets: Jets, radius: float, out: Float32, threads: int
    ) -> None:
        """(G, N, 2) and (G, N, C) into (G, H, W), whose rows need not be adjacent."""

    def positions(
        self, points: Float64, samples: Float64, novels: Float64, weights: Float64
    ) -> Float64:
        """(S, N, 2) seen by (S, 3, 4), as (G, 3, 4) see them; (G, S) weigh the residuals."""

    def blend(self, jets: Jets, weights: Float64) -> Jets:
        """(S, N, C) weighted by (G, S)."""

    def errors(self, truths: Float32, images: Float32, max_shift: int) -> Float64:
        """E between the pictures of two (B, H, W); NaN where a pixel is not finite."""

    def draw(
        self, points: Float64, jets: Jets, radius: float, shape: tuple[int, int], max_shift: int
    ) -> Drawing:
        """One graph's reconstruction, as a truth."""

    def score(self, cells: SampledCells, radius: float, controls: bool) -> Float64:
        """(2, G): each entry's E, and with `controls` that of its heaviest sample, or else NaN."""
