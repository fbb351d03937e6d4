"""What a backend provides. Arguments arrive checked; see `jetview.arguments`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from jetview.arguments import one_of
from jetview.arrays import Array, Float32, Float64, Indices, Jets
from jetview.kernels.canvas import Canvases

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

    def errors(
        self, truths: Canvases, truth_index: Indices, images: Canvases, image_index: Indices
    ) -> Float64:
        """E between each pair of those pictures; NaN where a pixel is not finite."""
