"""The visual hull: the largest solid that has the views' silhouettes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Float32, Float64
from jetview.geometry.screen import screen_of
from jetview.model.cutout import Cutout
from jetview.model.surface import Surface
from jetview.parallel import Workers

Maps = list[tuple[Float32, Float32]]
NO_SOLID = "the silhouettes share no solid"
_POOR_SOLID = "no one solid has the views' silhouettes, so their masks or cameras are rough"
_COARSE_SIDE, _SKIN_FACES = 48, 40_000
_PITCH = 0.8  # of the voxels, in the cutouts' pixels
# The mean gap between hull and silhouettes, in pixels of an object up to _USUAL_EXTENT across, above
# which masks or cameras are rough; the hull is not the object's shape; and it is no shape at all.
_RAGGED, _DOUBTFUL, _HOPELESS, _USUAL_EXTENT = 0.3, 1.2, 4.0, 240
_FEW_VOTES, _MORE_VOTES, _MANY_VOTES = 0.03, 0.07, 0.3  # shares of the views


class Grid(NamedTuple):
    origin: Float64
    pitch: float
    shape: tuple[int, ...]  # z, y, x

    @classmethod
    def around(cls, low: Float64, high: Float64, pitch: float) -> "Grid":
        return cls(low, pitch, tuple(np.ceil((high - low) / pitch + 1).astype(int)[::-1].tolist()))

    @property
    def placement(self) -> list[float]:
        return [*self.origin, self.pitch]


class Hull(NamedTuple):
    volume: Float32  # signed distances, negative inside
    skin: Surface
    gap: float


def silhouettes_of(cutouts: Sequence[Cutout], workers: Workers) -> Maps:
    # What the frame cuts off is unknown, unless it nearly always does: the frames were then cropped to it.
    margin = 2 * int(np.mean([_touches_frame(cutout) for cutout in cutouts]) > 0.7)
    return workers.map(partial(_silhouette, margin), cutouts)


def _touches_frame(cutout: Cutout) -> bool:
    coverage = cutout.layers[-1]
    return bool(max(coverage[[0, -1]].max(), coverage[:, [0, -1]].max()) > 0.5)


def _silhouette(margin: int, cutout: Cutout) -> tuple[Float32, Float32]:
    coverage, unit = np.pad(cutout.layers[-1], margin), float(1 / cutout.camera.scale.mean())
    return screen_of(cutout.camera.resampled(1, -margin)), _core.outline_distance(coverage, unit)


def _carve(silhouettes: Maps, votes: int, grid: Grid, threads: int) -> Float32:
    volume = np.empty(grid.shape, np.float32)
    _core.carve(silhouettes, votes, volume, grid.placement, threads)
    return volume


def bounding_grid(
    cutouts: Sequence[Cutout], silhouettes: Maps, pixel: float, most_voxels: int, workers: Workers
) -> Grid:
    """A fine grid about a coarse hull."""
    rows, targets, radius = [], [], 0.0
    for cutout in cutouts:
        size, matrix = np.array(cutout.layers.shape[:0:-1]), cutout.camera.projection
        rays = matrix[:2] - np.outer((size - 1) / 2, matrix[2])
        rows.append(rays[:, :3])
        targets.append(-rays[:, 3])
        radius = max(radius, 0.75 * float((size / cutout.camera.scale).max()))
    centre = np.linalg.lstsq(np.concatenate(rows), np.concatenate(targets), rcond=0.01)[0]
    coarse = Grid.around(centre - radius, centre + radius, 2 * radius / _COARSE_SIDE)
    for share in (_MORE_VOTES, _MANY_VOTES):
        inside = np.argwhere(
            _carve(silhouettes, 1 + int(1.2 * share * len(silhouettes)), coarse, workers.count)
            < coarse.pitch
        )
        if len(inside):
            break
    else:
        inside = np.outer([1, 2], coarse.shape) // 3
    low, high = (
        coarse.origin + coarse.pitch * corner[::-1]
        for corner in (inside.min(0) - 1, inside.max(0) + 1)
    )
    return Grid.around(
        low,
        high,
        max(_PITCH * pixel, np.cbrt(np.prod(high - low) / most_voxels), (high - low).max() / 500),
    )


def find_hull(
    silhouettes: Maps, checked: list[Cutout], grid: Grid, may_be_exact: bool, workers: Workers
) -> Hull:
    """Masks and cameras have errors, so a point is cut away only by vote: more votes if they are rough."""
    unit = max(1, max(max(cutout.layers.shape) for cutout in checked) / _USUAL_EXTENT)

    def voted(share: float) -> Hull:
        volume = _carve(
            silhouettes, 1 + math.ceil(share * len(silhouettes) - 0.4), grid, workers.count
        )
        if not len((skin := _skin(volume, grid)).faces):
            return _ball(grid)
        return Hull(
            volume, skin, float(np.mean(workers.map(partial(_outline_gap, skin), checked))) / unit
        )

    hull = voted(_FEW_VOTES)
    if may_be_exact and (strict := voted(0)).gap < min(hull.gap, _RAGGED):
        return strict
    if (least := hull.gap) < _RAGGED:
        return hull
    hull = voted(_MORE_VOTES)
    doubt = _POOR_SOLID if min(least, hull.gap) > _DOUBTFUL or hull.gap > _HOPELESS else None
    if hull.gap > _HOPELESS and (hull := voted(_MANY_VOTES)).gap > _HOPELESS:
        doubt = NO_SOLID
    return hull._replace(skin=replace(hull.skin, doubt=doubt))


def _ball(grid: Grid) -> Hull:
    """Stands in where nothing is left."""
    reach = sum(
        np.square(axis) for axis in np.ix_(*(np.linspace(-1.1, 1.1, n) for n in grid.shape))
    )
    volume = np.asarray(grid.pitch * min(grid.shape) * (reach - 1), np.float32)
    return Hull(volume, _skin(volume, grid), np.inf)


def _skin(volume: Float32, grid: Grid) -> Surface:
    return Surface(*_core.surface(volume, grid.placement, 0.1 * grid.pitch, _SKIN_FACES))


def _outline_gap(surface: Surface, cutout: Cutout) -> float:
    """The area between the drawn outline and the view's, over the outline's length."""
    coverage = cutout.layers[-1]
    drawn = surface.draw(cutout.camera, coverage.shape)[1]
    return float(np.abs(drawn - coverage).sum() / max(np.hypot(*np.gradient(coverage)).sum(), 1))
