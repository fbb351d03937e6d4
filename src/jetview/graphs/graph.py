"""A graph of jets on one view of an object."""

from dataclasses import dataclass, field

import numpy as np

from jetview import arguments as check
from jetview.arrays import Array, ArrayLike, Bools, Float32, Float64, Indices, Jets
from jetview.geometry.camera import Camera
from jetview.geometry.window import Window
from jetview.kernels import foreign
from jetview.kernels.bank import GaborBank, job_bank
from jetview.pictures.layers import to_grey
from jetview.pictures.resampling import cut

SPACING = 7


@dataclass(frozen=True, eq=False)
class Graph:
    """Vertices labelled with jets.

    `points` are in the pixels of the user's image, whose size is `shape`. The jets were taken from
    that image enlarged by `scale`, by `grid_graph` with the object on black.
    """

    points: Float64  # (N, 2)
    jets: Jets  # (N, channels)
    shape: tuple[int, int]
    bank: GaborBank
    scale: float = 1.0
    spacing: float = SPACING  # in working pixels
    camera: Camera | None = None
    edges: Indices | None = None  # (E, 2): pairs of vertices
    valid: Bools | None = None  # (N,): not lost in tracking; None if it was never tracked
    confidence: Float32 | None = None
    # Where a mask chose the object: the whole working picture in grey, and that mask.
    masked_from: Float32 | None = field(default=None, repr=False)

    @classmethod
    def from_image(
        cls,
        image: ArrayLike,
        points: ArrayLike,
        edges: ArrayLike | None = None,
        bank: GaborBank | None = None,
        scale: float = 1,
    ) -> "Graph":
        """Any (N, 2) points of a picture, such as landmarks, with their jets.

        `edges` are pairs of their indices. `scale` enlarges the picture first, so that the wavelets
        suit the size of its details.
        """
        bank, own = job_bank(bank), grey_image(image)
        rows = check.as_point_rows(foreign.fetched(points, "points")).copy()
        window = Window.whole(own.shape, check.number_within(scale, "scale", 1e-4, 8))
        working = own if scale == 1 else cut(to_grey(own)[None], window, continued=True)[0]
        jets, pairs = bank.jets(working, window.to_window(rows)), checked_edges(edges, len(rows))
        return cls(rows, jets, (own.shape[0], own.shape[1]), bank, scale, edges=pairs)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def window(self) -> Window:
        """From the user's pixels to working pixels."""
        return Window.whole(self.shape, self.scale)

    @property
    def working_points(self) -> Float64:
        return self.window.to_window(self.points)

    def reconstruct(self, radius: float | None = None) -> Float32:
        """The band-pass picture at the working scale; `radius` defaults to the grid's spacing."""
        radius = self.spacing if radius is None else radius
        return self.bank.reconstruct(self.working_points, self.jets, self.window.shape, radius)


def grey_image(image: ArrayLike) -> Array:
    pixels = check.pixels_of(foreign.fetched(image, "image"), "image")
    if pixels.ndim != 2:
        return to_grey(pixels)
    if pixels.dtype.kind == "f":
        check.check_finite(pixels, "image")
    return check.as_image(pixels)


def checked_edges(edges: ArrayLike | None, nodes: int) -> Indices | None:
    if edges is None:
        return None
    pairs = np.array(foreign.fetched(edges, "edges"))
    if not pairs.size:
        return np.empty((0, 2), np.intp)
    if pairs.dtype.kind not in "iu" or pairs.shape[1:] != (2,):
        raise ValueError(
            f"edges must be pairs of indices, got {pairs.dtype} of shape {pairs.shape}"
        )
    if pairs.min() < 0 or pairs.max() >= nodes:
        raise ValueError(
            f"edges must join nodes 0 to {nodes - 1}, got {pairs.min()} to {pairs.max()}"
        )
    return pairs.astype(np.intp)


def checked_spacing(spacing: float | None) -> float:
    return SPACING if spacing is None else check.number_within(spacing, "spacing", 1, 64)


class Lattice:
    """The square grid over images of one size."""

    def __init__(self, shape: tuple[int, ...], spacing: float) -> None:
        y, x = (
            np.arange(min(spacing // 2, (side - 1) / 2), side - 0.5, spacing) for side in shape[:2]
        )
        self._points = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2).astype(np.float64)
        self._pixels = np.rint(self._points).astype(np.intp) @ np.array([1, shape[1]])

    def on(self, coverage: Float32) -> Float64:
        """The points on the object; its best-covered pixel if it slips between them all."""
        points: Float64 = self._points.compress(coverage.take(self._pixels) >= 0.5, 0)
        if len(points):
            return points
        return np.array([divmod(int(coverage.argmax()), coverage.shape[1])[::-1]], np.float64)


def grid_edges(points: Float64, spacing: float) -> Indices:
    """(E, 2): each vertex of a square grid with its neighbours to the right and below."""
    cells = np.rint((points - points.min(0)) / spacing).astype(np.intp)
    vertex = np.full(cells.max(0) + 2, -1)
    vertex[tuple(cells.T)] = np.arange(len(points))
    ends = np.concatenate([vertex[tuple((cells + step).T)] for step in ((1, 0), (0, 1))])
    return np.column_stack([np.tile(np.arange(len(points)), 2), ends])[ends >= 0]
