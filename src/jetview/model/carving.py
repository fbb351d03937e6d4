"""Finds the surface: silhouettes bound it, and agreement between views finds its hollows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Float32, Float64
from jetview.geometry.camera import Camera
from jetview.geometry.screen import screen_matrix, screen_of, transformed
from jetview.model.cutout import Cutout
from jetview.model.placement import spread_views
from jetview.model.stereo import (
    NEVER_STILL,
    Costs,
    Features,
    gain_for,
    match_depths,
    neighbour_pairs,
)
from jetview.model.surface import Surface
from jetview.parallel import Workers

_COARSE_SIDE, _MOST_VOXELS = 48, 200**3
_DEPTH_MAPS, _CHECKED_VIEWS, _OUTLINE_VIEWS = 36, 32, 60
_BASELINES = (9.0, 18.0)  # degrees
Maps = list[tuple[Float32, Float32]]
# In pixels of the cutouts:
_PITCH, _TOLERANCE, _BAND = 0.8, 0.055, 2.5
_RAGGED = 0.3  # the mean gap between hull and silhouettes above which masks or cameras are rough
_DOUBTFUL, _HOPELESS = (
    1.2,
    4.0,
)  # above which the hull is not the object's shape; and no shape at all
NO_SOLID = "the silhouettes share no solid"
_POOR_SOLID = "no one solid has the views' silhouettes, so their masks or cameras are rough"
_VOTES = (0.03, 0.07, 0.3)  # shares of the views
# At least, for each pixel of the largest view, and at most. A ring's own correspondences need less.
_FACES, _RING_FACES = (5000, 0.6, 40_000), (1500, 0.15, 8000)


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


def find_surfaces(cutouts: Sequence[Cutout], workers: Workers, is_ring: bool) -> list[Surface]:
    """The hollowed hull and, if that has lost much, the plain one: highlights can feign hollows."""
    cameras = Camera.stack([cutout.camera for cutout in cutouts])
    pixel = float(1 / np.median(cameras.scale))
    # What the frame cuts off is unknown, unless it nearly always does: the frames were then cropped to it.
    margin = 2 * int(np.mean([_touches_frame(cutout) for cutout in cutouts]) > 0.7)
    silhouettes = workers.map(partial(_silhouette, margin), cutouts)
    grid = _bounds(cutouts, silhouettes, pixel, workers)
    checked = [cutouts[i] for i in spread_views(cameras.towards, _CHECKED_VIEWS)]
    hull, outer = _hull(silhouettes, checked, grid, workers)
    references = spread_views(cameras.towards, _DEPTH_MAPS).tolist()
    depths = (
        [] if outer.doubt else _depth_maps(cutouts, cameras.towards, references, outer, workers)
    )
    volumes = [hull]
    if depths:
        outlines = [silhouettes[i] for i in spread_views(cameras.towards, _OUTLINE_VIEWS)]
        hollowed = _core.hollow(
            depths, outlines, _BAND * pixel, hull, grid.placement, workers.count
        )
        lost = 1 - np.count_nonzero(hollowed < 0) / np.count_nonzero(hull < 0)
        volumes = [hull] if lost > 0.9 else [hollowed, hull] if lost > 0.03 else [hollowed]
    area = max(cutout.layers[-1].sum() for cutout in cutouts)
    least, per_pixel, most = _RING_FACES if is_ring else _FACES
    faces = least if outer.doubt else min(most, least + int(per_pixel * area))
    surfaces = []
    for volume in volumes:
        tolerance = _TOLERANCE / _PITCH * grid.pitch
        surface = Surface(
            *_core.surface(volume, grid.placement, tolerance, faces), doubt=outer.doubt
        )
        for _ in range(0 if outer.doubt else 3):
            surface = replace(
                surface, vertices=_core.pulled(surface.bare, silhouettes, pixel, workers.count)
            )
        surfaces.append(surface)
    return surfaces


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


def _bounds(cutouts: Sequence[Cutout], silhouettes: Maps, pixel: float, workers: Workers) -> Grid:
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
    for share in _VOTES[1:]:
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
        max(_PITCH * pixel, np.cbrt(np.prod(high - low) / _MOST_VOXELS), (high - low).max() / 500),
    )


def _hull(
    silhouettes: Maps, checked: list[Cutout], grid: Grid, workers: Workers
) -> tuple[Float32, Surface]:
    """Masks and cameras have errors, so a point is cut away only by vote: more votes if they are rough."""
    least = np.inf
    for share in _VOTES:
        volume = _carve(
            silhouettes, 1 + math.ceil(share * len(silhouettes) - 0.4), grid, workers.count
        )
        surface = _skin(volume, grid)
        empty = not len(surface.faces)
        gap = np.inf if empty else np.mean(workers.map(partial(_outline_gap, surface), checked))
        least = min(least, float(gap))
        if gap < (_RAGGED if share == _VOTES[0] else _HOPELESS):
            break
    if empty:
        reach = sum(
            np.square(axis) for axis in np.ix_(*(np.linspace(-1.1, 1.1, n) for n in grid.shape))
        )
        volume = np.asarray(grid.pitch * min(grid.shape) * (reach - 1), np.float32)
        surface = _skin(volume, grid)
    doubt = (
        NO_SOLID
        if gap > _HOPELESS
        else _POOR_SOLID
        if least > _DOUBTFUL or share == _VOTES[-1]
        else None
    )
    return volume, replace(surface, doubt=doubt)


def _skin(volume: Float32, grid: Grid) -> Surface:
    return Surface(*_core.surface(volume, grid.placement, 0.1 * grid.pitch, _FACES[2]))


def _outline_gap(surface: Surface, cutout: Cutout) -> float:
    """The area between the drawn outline and the view's, over the outline's length."""
    coverage = cutout.layers[-1]
    drawn = surface.draw(cutout.camera, coverage.shape)[1]
    return float(np.abs(drawn - coverage).sum() / max(np.hypot(*np.gradient(coverage)).sum(), 1))


def _depth_maps(
    cutouts: Sequence[Cutout],
    towards: Float64,
    references: list[int],
    outer: Surface,
    workers: Workers,
) -> Maps:
    groups = [
        [view, *others]
        for view in references
        if (others := neighbour_pairs(towards, view, _BASELINES))
    ]
    gain = gain_for([cutouts[view].layers for view in references[:6]])
    needed = sorted({view for group in groups for view in group})
    made = workers.map(
        lambda view: Features.of(cutouts[view].layers, cutouts[view].camera, gain), needed
    )
    features = dict(zip(needed, made, strict=True))

    def depth_map(group: list[int]) -> tuple[Float32, Float32]:
        cutout, (own, *others) = cutouts[group[0]], (features[view] for view in group)
        front, coverage, _ = outer.draw(cutout.camera, cutout.layers.shape[1:])
        beside = (coverage < 0.9) | (cutout.layers[-1] < 0.5)
        front[beside] = np.inf
        depths = transformed(screen_matrix(cutout.camera), outer.vertices)[:, 2]
        still = np.where(beside, np.float32(-1), np.float32(NEVER_STILL))
        costs = Costs(
            40,
            3,
            60,
            30,
            1,
            30,
        )
        found = match_depths(
            own,
            others,
            (depths.min() - outer.grain, depths.max()),
            front,
            still,
            costs,
            0.35,
        )
        found[beside] = np.inf
        return screen_of(cutout.camera), found

    return workers.map(depth_map, groups)
