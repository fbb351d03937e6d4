"""Finds where an object's views may lie in a cluttered picture, at any size and roll.

Coarse templates are tried where the object's colours gather, or everywhere if that takes little time.
Fine ones then choose the view, place, size and roll of the best.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Array, Bools, Bytes, Float32, Float64
from jetview.geometry.camera import wrap_degrees
from jetview.geometry.window import Window
from jetview.pictures.resampling import cut
from jetview.recognition.cells import BUSY_LEVELS, COLOUR_BINS, FAINT, LEVELS, Cells, cells_of
from jetview.recognition.templates import COARSE, FINE, PALETTE, Grain, calm_share, upright_terms

_SIZE_STEP = 2**0.25
_SMALLEST = 0.68  # of a view's size in the capture
# Of the picture's longer side: the least radius that is ever sought, and one that always is.
_LEAST_RADIUS, _SOUGHT_RADIUS = 1 / 40, 1 / 10
_FEWEST_PIXELS = 12  # of a radius
_TRIES, _FEWEST_PLACES = 1_300_000, 250  # of a view at a place; for each object
_LAYOUT_COST = 60  # of laying out one place, in tries
# Strength that is lost for a factor of e: in a view's fullness; in size, below the capture's and
# below the radius at which detail shows. And that which an upright view gains.
_THIN, _SMALLER, _COARSER, _DETAILED_RADIUS, _UPRIGHT = 0.03, 0.1, 0.04, 40, 0.015
# Beside an edge: the weight of a colour that is there, of one that is not, and of one on busy ground.
_INSIDE, _OUTSIDE, _ON_BUSY = 1.5, 0.6, 0.4
_UNSEEN = (LEVELS * np.repeat([0.35 * _INSIDE, 0.35 * _INSIDE, 0.6 * _OUTSIDE], PALETTE)).astype(
    "u1"
)
_RAREST = 0.05  # the share of a picture below which a colour is no more telling
_SURROUNDINGS = 0.5  # how much an object's colours around a place speak against it
_UPRIGHT_STEP, _UPRIGHT_SIZES, _UPRIGHT_TRIES = 2**0.15, 10, 5e7
_FINE_REACH, _FINE_STEP = 3, 1.1  # in fine cells, and in size


class Looks(NamedTuple):
    """How one object is sought."""

    palette: Float32  # (PALETTE, 3); its hues are NaN if the object is known only in grey
    radius: float  # of its small views, in the capture's pixels
    fullness: Float32  # (views,)
    is_key: Bools  # (views,): those that are enough for the coarse search
    coarse: Array  # (views, terms)
    fine: Array


class Sighting(NamedTuple):
    strength: float
    subject: int
    view: int
    disc: Float64  # the x, y and radius of the view's own, in the picture
    roll: float  # degrees, anticlockwise as seen

    def repeats(self, other: "Sighting") -> bool:
        turn, apart = (
            abs(wrap_degrees(self.roll - other.roll)),
            np.abs(self.disc - other.disc).max(),
        )
        return bool(
            (self.subject, self.view) == (other.subject, other.view)
            and turn < 20
            and apart < 0.25 * self.disc[2]
        )


class Search:
    """Of one picture, given as opponent channels. `zoom` leads from the user's pixels to these."""

    def __init__(self, channels: Float32, zoom: float, looks: Sequence[Looks]) -> None:
        self._octaves, self._zoom, self._looks = [channels], zoom, looks
        self._faint = FAINT * max(float(channels[0].mean()), 0.1)
        self._levels: dict[tuple[float, Grain], Cells] = {}
        self._tables: dict[int, Bytes] = {}
        finest = self._level(_SIZE_STEP ** min(self._sizes(own)[0] for own in looks), COARSE)
        counts = np.bincount(finest.colours.ravel() // BUSY_LEVELS, None, len(COLOUR_BINS) + 1)[:-1]
        self._shares = (counts / max(counts.sum(), 1)).astype(np.float32)

    def sightings(self, subject: int, most: int) -> list[Sighting]:
        """By the coarse templates, best first, and no two at one place."""
        looks, calm = self._looks[subject], calm_share(self._looks[subject].coarse, COARSE)
        columns = self._table(subject).T
        anywhere, where_calm = (
            np.maximum.reduce(list(columns[i : i + PALETTE])) for i in (0, PALETTE)
        )
        likeness = np.float32(1 - calm) * anywhere + np.float32(calm) * where_calm
        levels = [self._level(_SIZE_STEP**size, COARSE) for size in self._sizes(looks)]
        promise = [_promise(likeness[cells.colours]).ravel() for cells in levels]
        room = _TRIES // (len(self._looks) * (int(looks.is_key.sum()) + _LAYOUT_COST))
        every = np.concatenate(promise)
        rank = max(len(every) - max(room, _FEWEST_PLACES), 0)
        least, found = np.partition(every, rank)[rank], []
        for cells, own in zip(levels, promise, strict=True):
            if len(chosen := np.flatnonzero(own >= least)[: len(every) - rank]):
                places = np.column_stack(np.divmod(chosen, cells.window.shape[1])[::-1])
                found.append(self._tried(subject, cells, places, COARSE))
        return _apart(np.concatenate(found), subject, most)

    def upright_sightings(self, subject: int, most: int) -> list[Sighting]:
        """By the fine templates everywhere, at about the capture's size, if that takes little time.
        This also finds what is too well hidden for the coarse ones."""
        looks, box = self._looks[subject], Window.whole(self._octaves[0].shape[1:]).box
        least = max(_SMALLEST * looks.radius * self._zoom, _FEWEST_PIXELS)
        first = round(math.log(least, _UPRIGHT_STEP))
        radii = _UPRIGHT_STEP ** np.arange(first, first + _UPRIGHT_SIZES)
        cost = box[1].prod() * np.square(FINE.radius / radii).sum() * len(looks.fine)
        if cost * len(self._looks) > _UPRIGHT_TRIES or radii[0] > box.max():
            return []
        templates, table, found = upright_terms(looks.fine, FINE), self._table(subject).T.copy(), []
        for radius in radii.tolist():
            cells = self._level(radius, FINE)
            maps = [
                *(np.moveaxis(own, 2, 0) for own in (cells.edges, cells.shades)),
                table.take(cells.colours, 1),
            ]
            scores, corners = templates.best_places(
                np.concatenate(maps), LEVELS // 3, FINE.rings // 2, 3 * FINE.rings // 2
            )
            views = np.arange(len(scores))
            strength = scores / (LEVELS * FINE.terms) + _THIN * np.log(looks.fullness) + _UPRIGHT
            found.append(
                self._rows(subject, cells, FINE, strength, views, 0 * views, corners + FINE.rings)
            )
        return _apart(np.concatenate(found), subject, most)

    def refined(self, sighting: Sighting) -> Sighting:
        """Its place first, and then its size for as long as that helps."""
        best = self._near(sighting, 1, _FINE_REACH)
        for factor in (_FINE_STEP, 1 / _FINE_STEP):
            start = best
            for _ in range(2):
                if (other := self._near(best, factor, 1)).strength <= best.strength:
                    break
                best = other
            if best is not start:
                break
        return best

    def _near(self, sighting: Sighting, factor: float, reach: int) -> Sighting:
        half, zoom = FINE.rings + reach, FINE.radius / (factor * sighting.disc[2])
        steps = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
        window = Window.centred(sighting.disc[:2], zoom, half)
        places = half + steps[np.hypot(*steps.T) < reach * 0.95 + 0.1]
        rows = self._tried(sighting.subject, self._cells(window, FINE), places, FINE)
        return _best_of(rows, sighting.subject)

    def _tried(self, subject: int, cells: Cells, places: Array, grain: Grain) -> Float64:
        """The best view and roll at each of the (N, 2) places."""
        looks, whole = self._looks[subject], LEVELS * grain.terms
        views = np.flatnonzero(looks.is_key | (grain is FINE))
        templates = looks.fine if grain is FINE else looks.coarse[views]
        rolls = np.arange(grain.angles) * (-360 / grain.angles)
        # Thin views fit more things by chance. Most pictures are upright, and of the capture's scale.
        priors = (
            _THIN * np.log(looks.fullness[views]),
            _UPRIGHT * np.cos(np.radians(rolls)).clip(0) ** 4,
        )
        by_view, by_roll = ((whole * own).astype(np.int16) for own in priors)
        maps = cells.edges, cells.shades, cells.colours, self._table(subject)
        score, view, roll = _core.best_views(
            *maps, places, templates, by_view, by_roll, grain.rings
        ).T
        return self._rows(subject, cells, grain, score / whole, views[view], rolls[roll], places)

    def _rows(
        self,
        subject: int,
        cells: Cells,
        grain: Grain,
        strength: Array,
        views: Array,
        rolls: Array,
        places: Array,
    ) -> Float64:
        """Each with its strength, view and roll, and then the disc."""
        radius = grain.radius / cells.window.zoom
        smaller = max(math.log(_SMALLEST * self._looks[subject].radius * self._zoom / radius), 0)
        coarser = max(math.log(_DETAILED_RADIUS / radius), 0)
        strength = strength - _SMALLER * min(smaller, 0.5) - _COARSER * coarser
        centres, radii = cells.window.to_picture(places), np.full(len(places), radius)
        return np.column_stack([strength, views, rolls, centres, radii])

    def _sizes(self, looks: Looks) -> range:
        """Powers of `_SIZE_STEP` that are radii."""
        short, long = sorted(self._octaves[0].shape[1:])
        least = min(_SMALLEST * looks.radius * self._zoom, _SOUGHT_RADIUS * long)
        first = round(math.log(max(least, _LEAST_RADIUS * long, _FEWEST_PIXELS), _SIZE_STEP))
        return range(first, max(first, round(math.log(min(0.6 * long, short), _SIZE_STEP))) + 1)

    def _level(self, radius: float, grain: Grain) -> Cells:
        """The whole picture, for views of this radius."""
        if (radius, grain) not in self._levels:
            box = Window.whole(self._octaves[0].shape[1:]).box
            window = Window.around(box, grain.radius / radius, margin=1)
            self._levels[radius, grain] = self._cells(window, grain)
        return self._levels[radius, grain]

    def _cells(self, window: Window, grain: Grain) -> Cells:
        octave = max(0, int(-math.log2(1.3 * window.zoom * grain.pixels)))
        while len(self._octaves) <= octave:
            last = self._octaves[-1]
            self._octaves.append(cut(last, Window.reduced(last.shape[1:], 2), continued=True))
        inner = window.within(Window.reduced(self._octaves[0].shape[1:], 1 << octave))
        return cells_of(self._octaves[octave], inner, grain.pixels, self._faint)._replace(
            window=window
        )

    def _table(self, subject: int) -> Bytes:
        """For each colour of a cell, (3 PALETTE,): how much more like each of the object's it is than
        the picture on the whole; the same where it must be calm; and how much less."""
        if subject in self._tables:
            return self._tables[subject]
        palette = self._looks[subject].palette
        known = 1 if len(self._octaves[0]) == 1 or np.isnan(palette).any() else 3
        bins, palette = COLOUR_BINS[:, :known], palette[:, :known]
        apart = np.vecdot(bins, bins)[:, None] - 2 * bins @ palette.T + np.vecdot(palette, palette)
        likeness = np.square(np.square(6 / (6 + apart)))  # a Gaussian with heavy tails
        belief = LEVELS * likeness / (likeness + self._shares @ likeness + _RAREST)
        table = self._tables[subject] = np.empty(
            (len(bins) * BUSY_LEVELS + 1, 3 * PALETTE), np.uint8
        )
        for busy, calm in enumerate(np.linspace(1, _ON_BUSY, BUSY_LEVELS).tolist()):
            kinds = _INSIDE * belief, _INSIDE * calm * belief, _OUTSIDE * (LEVELS - belief)
            table[busy:-1:BUSY_LEVELS] = np.hstack(kinds)
        table[-1] = _UNSEEN
        return table


def _promise(likeness: Float32) -> Float32:
    """How much more of the object's colours there is at each cell than all around it."""
    (height, width), reach = likeness.shape, COARSE.radius + 2
    sums = np.pad(likeness, reach + 1, "edge").cumsum(0).cumsum(1)

    def mean(half: int) -> Float32:
        low, high = reach - half, reach + half + 1
        rows = sums[high : high + height] - sums[low : low + height]
        boxes: Float32 = rows[:, high : high + width] - rows[:, low : low + width]
        return boxes / np.float32((2 * half + 1) ** 2)

    return mean(COARSE.radius // 2) - _SURROUNDINGS * mean(reach)


def _apart(rows: Float64, subject: int, most: int) -> list[Sighting]:
    best: list[Sighting] = []
    while len(rows) and len(best) < most:
        best.append(first := _best_of(rows, subject))
        apart = np.hypot(*(rows[:, 3:5] - first.disc[:2]).T) / first.disc[2]
        rows = rows[(apart > 0.35) | (abs(np.log(rows[:, 5] / first.disc[2])) > 0.26)]
    return best


def _best_of(rows: Float64, subject: int) -> Sighting:
    row = rows[rows[:, 0].argmax()]
    return Sighting(float(row[0]), subject, int(row[1]), row[3:], float(row[2]))
