"""Finds the surface: silhouettes bound it, and agreement between views finds its hollows."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Float32, Float64
from jetview.errors import InputError
from jetview.geometry.camera import Camera, angle_between
from jetview.geometry.screen import screen_of
from jetview.model.cutout import Cutout
from jetview.model.placement import spread_views
from jetview.model.surface import Surface
from jetview.parallel import Workers
from jetview.pictures.filters import blur

_COARSE_SIDE, _MOST_VOXELS = 48, 200**3
_DEPTH_MAPS, _CHECKED_VIEWS, _OUTLINE_VIEWS = 36, 32, 60
_BASELINES, _WIDEST_BASELINE = (9.0, 18.0), 50.0  # degrees
_NO_SOLID = (
    "the silhouettes share no solid: check the views' angles, and their masks on a contact sheet"
)
Maps = list[tuple[Float32, Float32]]
# In pixels of the cutouts:
_PITCH, _TOLERANCE, _DEPTH_STEP, _BAND = 0.8, 0.055, 1.2, 2.5
_RAGGED = 0.3  # the mean gap between hull and silhouettes above which masks or cameras are rough
_HOPELESS = 4.0  # and above which they must be wrong
_VOTES_IF_CLEAN, _VOTES_IF_ROUGH = 0.03, 0.07  # shares of the views
_MOST_FACES, _FACES_PER_PIXEL = 40_000, 0.6  # the latter of the largest view's area, beyond 5000
_FEATURE_GAIN = 1.6  # over the object's brightness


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


def find_surfaces(cutouts: Sequence[Cutout], workers: Workers) -> list[Surface]:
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
    depths = _depth_maps(cutouts, cameras.towards, references, hull, outer, grid, workers)
    volumes = [hull]
    if depths:
        outlines = [silhouettes[i] for i in spread_views(cameras.towards, _OUTLINE_VIEWS)]
        hollowed = _core.hollow(
            depths, outlines, _BAND * pixel, hull, grid.placement, workers.count
        )
        lost = 1 - np.count_nonzero(hollowed < 0) / np.count_nonzero(hull < 0)
        volumes = [hull] if lost > 0.9 else [hollowed, hull] if lost > 0.03 else [hollowed]
    faces = min(
        _MOST_FACES, 5000 + int(_FACES_PER_PIXEL * max(c.layers[-1].sum() for c in cutouts))
    )
    surfaces = []
    for volume in volumes:
        surface = Surface(
            *_core.surface(volume, grid.placement, _TOLERANCE / _PITCH * grid.pitch, faces)
        )
        for _ in range(3):
            surface = Surface(surface.bare.pulled(silhouettes, pixel, workers.count), surface.faces)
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
    inside = np.argwhere(
        _carve(silhouettes, 1 + len(silhouettes) // 12, coarse, workers.count) < coarse.pitch
    )
    if not len(inside):
        raise InputError(_NO_SOLID)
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
    for share in (_VOTES_IF_CLEAN, _VOTES_IF_ROUGH):
        volume = _carve(
            silhouettes, 1 + math.ceil(share * len(silhouettes) - 0.4), grid, workers.count
        )
        surface = Surface(*_core.surface(volume, grid.placement, 0.1 * grid.pitch, _MOST_FACES))
        empty = not len(surface.faces)
        gap = np.inf if empty else np.mean(workers.map(partial(_outline_gap, surface), checked))
        if gap < _RAGGED:
            break
    if gap > _HOPELESS:
        raise InputError(_NO_SOLID)
    return volume, surface


def _outline_gap(surface: Surface, cutout: Cutout) -> float:
    """The area between the drawn outline and the view's, over the outline's length."""
    coverage = cutout.layers[-1]
    drawn = surface.draw(cutout.camera, coverage.shape)[1]
    return float(np.abs(drawn - coverage).sum() / max(np.hypot(*np.gradient(coverage)).sum(), 1))


def _neighbour_pairs(towards: Float64, index: int) -> list[int]:
    """Views on opposite sides of one, at two distances and along two directions where there are any."""
    own = towards[index]
    level = np.cross([0, 0, 1], own) if abs(own[2]) < 0.999 else np.array([1.0, 0, 0])
    level /= np.linalg.norm(level)
    apart, pairs = angle_between(towards, own), []
    usable = (apart > 2) & (apart < _WIDEST_BASELINE)
    for baseline in _BASELINES:
        for direction in (level, np.cross(own, level)):
            sides = []
            for sign in (1, -1):
                on_side = usable & (sign * (towards @ direction) > 0.6 * np.sin(np.radians(apart)))
                wanted = own + sign * np.radians(baseline) * direction
                if on_side.any():
                    sides.append(int(np.where(on_side, towards @ wanted, -9).argmax()))
            if sides and (pair := (sides[0], sides[-1])) not in pairs:
                pairs.append(pair)
    return [view for pair in pairs for view in pair]


def _features(cutout: Cutout, gain: float) -> tuple[Float32, Float32]:
    """Fine detail, which shading hardly changes, and a little of the brightness."""
    colours = cutout.layers[:-1]
    smooth = blur(colours, 3)
    planes = [
        *np.broadcast_to(colours - smooth, (3, *colours.shape[1:])),
        0.1 * colours.sum(0) * 3 / len(colours),
    ]
    return screen_of(cutout.camera), np.stack(planes, -1) * np.float32(gain)


def _depth_maps(
    cutouts: Sequence[Cutout],
    towards: Float64,
    references: list[int],
    hull: Float32,
    outer: Surface,
    grid: Grid,
    workers: Workers,
) -> Maps:
    groups = [[view, *others] for view in references if (others := _neighbour_pairs(towards, view))]
    brightness = np.mean(
        [cutouts[view].layers[:-1].mean() / cutouts[view].layers[-1].mean() for view in references]
    )
    needed = sorted({view for group in groups for view in group})
    features = dict(
        zip(
            needed,
            workers.map(lambda v: _features(cutouts[v], _FEATURE_GAIN / brightness), needed),
            strict=True,
        )
    )

    def depth_map(group: list[int]) -> tuple[Float32, Float32]:
        cutout = cutouts[group[0]]
        front, coverage, _ = outer.draw(cutout.camera, cutout.layers.shape[1:])
        front[(coverage < 0.9) | (cutout.layers[-1] < 0.5)] = np.inf
        step = _DEPTH_STEP / cutout.camera.scale.mean()
        views = [features[view] for view in group]
        return views[0][0], _core.match_depths(views, front, hull, grid.placement, step)

    return workers.map(depth_map, groups)
