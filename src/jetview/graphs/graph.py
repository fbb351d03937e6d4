"""A graph of jets on one view of an object."""

from dataclasses import dataclass, field

import numpy as np

from jetview import arguments as check
from jetview.arrays import Bools, Float32, Float64, Indices, Jets
from jetview.geometry.camera import Camera
from jetview.geometry.window import Window
from jetview.kernels.bank import GaborBank

SPACING = 7


@dataclass(frozen=True, eq=False)
class Graph:
    """Vertices labelled with jets.

    `points` are in the pixels of the user's image, whose size is `shape`. The jets were taken from
    that image enlarged by `scale`, with the object on black.
    """

    points: Float64  # (N, 2)
    jets: Jets  # (N, channels)
    shape: tuple[int, int]
    bank: GaborBank
    scale: float = 1.0
    spacing: float = SPACING  # in working pixels
    camera: Camera | None = None
    edges: Indices | None = None  # (E, 2): neighbours on the grid that the graph started as
    valid: Bools | None = None  # (N,): not lost in tracking; None if it was never tracked
    confidence: Float32 | None = None
    # Where a mask chose the object: the whole working picture in grey, and that mask.
    masked_from: Float32 | None = field(default=None, repr=False)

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
        points: Float64 = self._points[coverage.take(self._pixels) >= 0.5]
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
