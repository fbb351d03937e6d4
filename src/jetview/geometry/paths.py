"""Paths to the right and upwards through any arrangement of views, found from their poses."""

from typing import NamedTuple

import numpy as np

from jetview.arrays import Float64, Indices

HOP = 3.6  # degrees between the views that tracking visits, where a set has them
_SAME_PAN, _SAME_TILT = 0.005, 0.75
_BLOCK_PAIRS = 1 << 16


class Links(NamedTuple):
    """Each view's neighbour in one direction; itself, at infinity, if it has none."""

    view: Indices
    degrees: Float64


class Paths(NamedTuple):
    """(views, steps + 1), from each view itself; short paths repeat their last view."""

    views: Indices
    degrees: Float64
    steps: Indices  # (views,)


def neighbours(pan: Float64, tilt: Float64) -> tuple[Links, Links]:
    """To the right, and upwards."""
    count, order = len(pan), np.argsort(tilt, kind="stable")
    pans, tilts = pan[order].astype(np.float32), tilt[order].astype(np.float32)
    right, up = (Links(np.arange(count), np.full(count, np.inf)) for _ in range(2))
    slack = min(15.0, 170 / np.sqrt(count))  # about the spacing of views spread over a hemisphere
    start = 0
    while start < count:
        end = min(count, start + 64, int(np.searchsorted(tilts, tilts[start] + slack, "right")))
        above = min(count - 1, int(np.searchsorted(tilts, tilts[end - 1] + _SAME_TILT)))
        first, last = np.searchsorted(tilts, [tilts[start] - slack, tilts[above] + slack])
        end = min(end, start + max(1, _BLOCK_PAIRS // (last - first)))
        own, others = order[start:end], order[first:last]
        across = pans[first:last] - pans[start:end, None]
        across -= 360 * np.rint(across / 360)
        rise = tilts[first:last] - tilts[start:end, None]
        drift = np.abs(across) * np.cos(np.radians(tilts[first:last]))
        level = (across > _SAME_PAN) & (np.abs(rise) < _SAME_TILT + 0.3 * across)
        over = (rise > _SAME_TILT) & (drift < rise)
        for links, allowed, cost, moved in (
            (right, level, across + 8 * np.abs(rise), pan),
            (up, over, rise + 2 * drift + 0.05 * np.abs(across), tilt),
        ):
            best = np.where(allowed, cost, np.inf).argmin(1)
            found = allowed[np.arange(len(own)), best]
            links.view[own[found]] = others[best[found]]
            links.degrees[own[found]] = (moved[others[best]] - moved[own])[found] % 360
        start = end
    return right, up


def walk(links: Links, extent: float, least_steps: int = 0) -> Paths:
    """From every view, through the views nearest to each multiple of HOP, as far as `extent`."""
    count, marks = len(links.view), max(round(extent / HOP), least_steps, 1)
    at, travelled, steps = np.arange(count), np.zeros(count), np.zeros(count, np.intp)
    views, degrees = np.tile(at[:, None], marks + 1), np.zeros((count, marks + 1))

    def advance(moving: Indices) -> None:
        travelled[moving] += links.degrees[at[moving]]
        at[moving] = links.view[at[moving]]

    def record() -> None:
        moved = np.flatnonzero(travelled > degrees[:, -1])
        steps[moved] += 1
        later = np.arange(marks + 1) >= steps[moved, None]
        views[moved] = np.where(later, at[moved, None], views[moved])
        degrees[moved] = np.where(later, travelled[moved, None], degrees[moved])

    for mark in np.linspace(0, extent, marks + 1)[1:]:
        while len(moving := np.flatnonzero(travelled + links.degrees[at] / 2 < mark - 1e-6)):
            advance(moving)
        record()
    no_gap = links.degrees <= min(2.5 * float(np.median(links.degrees)), 179)
    for _ in range(least_steps):
        advance(np.flatnonzero((steps < least_steps) & no_gap[at]))
        record()
    return Paths(views, degrees, steps)


def golden_places(count: int, size: int, first: float = 0) -> Indices:
    """`count` places below `size`, perhaps repeated, that fall in with no period of a set's order."""
    places: Indices = ((np.arange(count) + first) * 0.618034 % 1 * size).astype(int)
    return places
