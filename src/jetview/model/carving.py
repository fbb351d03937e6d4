"""Finds the surface: silhouettes bound it, and agreement between views finds its hollows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Float32, Float64
from jetview.geometry.camera import Camera
from jetview.geometry.screen import screen_matrix, screen_of, transformed
from jetview.model.cutout import Cutout
from jetview.model.hull import Maps, bounding_grid, find_hull, silhouettes_of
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

_DEPTH_MAPS, _CHECKED_VIEWS, _OUTLINE_VIEWS = 36, 32, 60
_BASELINES = (9.0, 18.0)  # degrees
_COSTS = Costs(worst=40, slope=3, jump=60, edge=30, leaving=1, in_front=30)
_PARALLAX, _BAND = 0.35, 2.5  # in pixels of the cutouts
_TOLERANCE = 0.069  # voxels by which the mesh may leave the volume's surface


class Fineness(NamedTuple):
    extent: int  # pixels across the object in the cutouts, at most
    voxels: int
    faces: tuple[int, float, int]  # at least; for each pixel of the largest view; at most


# A ring's own correspondences need little. Only given cameras and masks repay the most.
FOR_RINGS = Fineness(220, 200**3, (1500, 0.15, 8000))
FOR_HEMISPHERES = Fineness(220, 200**3, (5000, 0.6, 40_000))
FOR_EXACT_SETS = Fineness(440, 300**3, (5000, 0.8, 60_000))


def find_surfaces(cutouts: Sequence[Cutout], fineness: Fineness, workers: Workers) -> list[Surface]:
    """The hollowed hull and, if that has lost much, the plain one: highlights can feign hollows."""
    cameras = Camera.stack([cutout.camera for cutout in cutouts])
    pixel, silhouettes = float(1 / np.median(cameras.scale)), silhouettes_of(cutouts, workers)
    grid = bounding_grid(cutouts, silhouettes, pixel, fineness.voxels, workers)
    checked = [cutouts[i] for i in spread_views(cameras.towards, _CHECKED_VIEWS)]
    hull, outer, _ = find_hull(silhouettes, checked, grid, fineness is FOR_EXACT_SETS, workers)
    least, per_pixel, most = fineness.faces

    def meshed(volume: Float32, faces: int) -> Surface:
        return Surface(
            *_core.surface(volume, grid.placement, _TOLERANCE * grid.pitch, faces),
            doubt=outer.doubt,
        )

    def fitted_to_outlines(volume: Float32) -> Surface:
        area = max(cutout.layers[-1].sum() for cutout in cutouts)
        surface = meshed(volume, min(most, least + int(per_pixel * area)))
        for _ in range(3):
            surface = replace(
                surface, vertices=_core.pulled(surface.bare, silhouettes, pixel, workers.count)
            )
        return surface

    if outer.doubt:
        return [meshed(hull, least)]
    references, volumes = spread_views(cameras.towards, _DEPTH_MAPS).tolist(), [hull]
    if depths := _depth_maps(cutouts, cameras.towards, references, outer, workers):
        outlines = [silhouettes[i] for i in spread_views(cameras.towards, _OUTLINE_VIEWS)]
        hollowed = _core.hollow(
            depths, outlines, _BAND * pixel, hull, grid.placement, workers.count
        )
        lost = 1 - np.count_nonzero(hollowed < 0) / np.count_nonzero(hull < 0)
        volumes = [hull] if lost > 0.9 else [hollowed, hull] if lost > 0.03 else [hollowed]
    # The choice would need all of a large ring's pictures decoded, and matters little to it.
    is_large_ring = fineness is FOR_RINGS and cutouts[0].factor > 1
    return [fitted_to_outlines(volume) for volume in volumes[: 1 if is_large_ring else None]]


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
        span = depths.min() - outer.grain, depths.max()
        found = match_depths(own, others, span, front, still, _COSTS, _PARALLAX)
        found[beside] = np.inf
        return screen_of(cutout.camera), found

    return workers.map(depth_map, groups)
