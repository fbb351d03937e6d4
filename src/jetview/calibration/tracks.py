"""Tracks corners through whole photographs, without masks and without knowing how anything moves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float32, Float64, Indices
from jetview.capture.backdrop_motion import STILL, backdrop_motion, magnified, moved_by
from jetview.capture.capture import Capture, reduction_at_most
from jetview.geometry.window import Window
from jetview.graphs.search import disc_offsets
from jetview.graphs.vertex_tracker import VertexTracker
from jetview.kernels.bank import GaborBank, job_bank
from jetview.kernels.responses import Responses
from jetview.parallel import Workers
from jetview.pictures.filters import blur
from jetview.pictures.layers import grey, unpack
from jetview.pictures.resampling import cut, pulled

EXTENT = 128  # pixels across what moves, at the coarsest level; tracks are in these
_MOST_LEVELS = 3
# The wide wavelets find a point again; the narrow ones place it, unswayed by what is nearby.
_WIDE, _NARROW = job_bank(None), GaborBank(scales=3, sigma=3.5, tolerance=1e-3)
CORNERS = 100  # that start in each frame
_CELL = 5  # coarse pixels, each of which gives at most one corner
_LOST, _SURE = 0.7, 0.9  # phase agreement
_STILL = 0.25  # coarse pixels in a step, below which a point may belong to the backdrop


class Tracks(NamedTuple):
    """G groups of N points, each group through its own L frames."""

    frames: Indices  # (G, L)
    points: Float64  # (G, N, L, 2)
    weights: Float64  # (G, N, L); 0 once a point is lost

    @classmethod
    def joined(cls, parts: Sequence["Tracks"]) -> "Tracks":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def best(self, count: int) -> "Tracks":
        """Each group's most trusted points."""
        chosen = np.argsort(-self.weights.sum(2), axis=1, kind="stable")[:, :count]
        groups = np.arange(len(chosen))[:, None]
        return Tracks(self.frames, self.points[groups, chosen], self.weights[groups, chosen])


class Pyramid(NamedTuple):
    wide: Responses  # at the coarsest level
    narrow: list[Responses]  # at 1, 2, 4 times its size


class Scene:
    """The part of a capture's pictures in which anything moves."""

    def __init__(self, capture: Capture, workers: Workers) -> None:
        self.capture, self.workers, box = capture, workers, capture.survey.moving
        extent = capture.survey.moving_extent
        self.window = Window.around(box, EXTENT / extent if extent > 1.25 * EXTENT else 1, margin=4)
        self.levels = int(np.clip(np.log2(1.3 / self.window.zoom) + 1, 1, _MOST_LEVELS))
        size = 1 << (self.levels - 1)
        height, width = self.window.shape
        self._finest = self.window.then(Window(np.zeros(2), size, (size * height, size * width)))
        self.factor = reduction_at_most(1 / self._finest.zoom)

    def image(self, view: int) -> Float32:
        """Grey, at the finest level. The picture's edges are continued."""
        reduced = Window.reduced(self.capture.shape, self.factor)
        image = grey(self.capture.whole(view, self.factor))
        finest: Float32 = cut(image[None], self._finest.within(reduced), continued=True)[0]
        return finest

    def pyramids(self, views: Sequence[int]) -> Iterator[Pyramid]:
        for first in range(0, len(views), self.workers.count):
            yield from self.workers.map(self._pyramid, views[first : first + self.workers.count])

    def _pyramid(self, view: int) -> Pyramid:
        images = [self.image(view)]
        while len(images) < self.levels:
            images.insert(0, unpack(images[0][..., None], 2)[0])
        narrow = [Responses(_NARROW, image, "reflect") for image in images]
        return Pyramid(Responses(_WIDE, images[0], "reflect"), narrow)


def follow_corners(scene: Scene, path: Sequence[int], length: int, degrees: float) -> Tracks:
    """New corners start in each view of the path but the last `length - 1`, and are followed through
    `length` views. `degrees` is the widest turn to expect from one view to the next."""
    starts = len(path) - length + 1
    points, weights = np.zeros((starts, CORNERS, length, 2)), np.zeros((starts, CORNERS, length))
    travel = np.zeros((starts, CORNERS, 2))  # against the backdrop
    seeds = disc_offsets(0.5 * EXTENT * np.sin(np.radians(min(degrees, 40))) + 3, _WIDE)
    pyramids = scene.pyramids(path)
    here, plate = next(pyramids), scene.capture.survey.plate
    is_shaky = plate is not None and plate.is_shaky
    for place, there in enumerate(pyramids):
        motion = backdrop_motion(here.wide, there.wide) if is_shaky else None
        following = there.narrow[-1].image
        if place < starts:
            if motion is not None:
                following = pulled(following, magnified(motion, 1 << (scene.levels - 1)))
            corners = _corners(here.narrow[-1].image, following, scene.levels)
            points[place, : len(corners), 0], weights[place, : len(corners), 0] = corners, 1
        groups = np.arange(max(0, place - length + 2), min(place + 1, starts))
        group, corner = np.nonzero(weights[groups, :, place - groups])
        group, age = groups[group], place - groups[group]
        if len(group):
            found, trust = _step(
                here, there, points[group, corner, age], seeds, scene.workers.count
            )
            still = moved_by(STILL if motion is None else motion, points[group, corner, age])
            travel[group, corner] += (found - still) * (trust > 0)[:, None]
            points[group, corner, age + 1] = found
            weights[group, corner, age + 1] = np.minimum(trust, weights[group, corner, age])
        here = there
    weights[..., 0] = weights[..., 1]
    # Highlights, outlines of round parts and the backdrop stand still while the surface turns.
    speed = np.linalg.norm(travel, axis=2) / np.maximum(np.count_nonzero(weights, axis=2) - 1, 1)
    brisk = 0.4 * np.quantile(speed, 0.8, weights=weights[..., 1] + 1e-12, method="inverted_cdf")
    weights *= ((speed > _STILL) * np.minimum(speed / max(brisk, _STILL), 1) ** 2)[..., None]
    frames = np.asarray(path)[np.arange(starts)[:, None] + np.arange(length)]
    return Tracks(frames, points, weights)


def _corners(image: Float32, following: Float32, levels: int) -> Float64:
    """By the least eigenvalue of the structure tensor, where the next picture differs."""
    size = 1 << (levels - 1)
    down, across = np.gradient(image)
    products = np.stack(
        [across * across, across * down, down * down, np.abs(image - following)], -1
    )
    half = max(1, size // 2)
    xx, xy, yy, change = blur(
        np.array([unpack(p[..., None].copy(), half)[0] for p in products.T.mT]), 2
    )
    strength = (xx + yy - np.hypot(xx - yy, 2 * xy)) * (change > 0.4 * np.sqrt(xx + yy))
    cell = _CELL * size // half
    rows, columns = strength.shape[0] // cell, strength.shape[1] // cell
    cells = strength[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
    cells = cells.swapaxes(1, 2).reshape(rows * columns, cell * cell)
    best = np.argsort(-cells.max(1, initial=0), kind="stable")[:CORNERS]
    best = best[cells.max(1, initial=0)[best] > 1e-3 * strength.max()]
    within = np.divmod(cells[best].argmax(1), cell)
    places = np.array(np.divmod(best, max(columns, 1))) * cell + within
    corners: Float64 = (places[::-1].T + 0.5) * half / size - 0.5
    return corners


def _step(
    here: Pyramid, there: Pyramid, points: Float64, seeds: Float64, threads: int
) -> tuple[Float64, Float64]:
    """Where the points are there, and how far each can be trusted."""
    scouts = VertexTracker.starting_in(here.wide, points)
    guesses = scouts.seek([there.wide], points[:, None] + seeds, threads=threads).points
    for level, (source, target) in enumerate(zip(here.narrow, there.narrow, strict=True)):
        window = Window.whole(here.wide.shape, 1 << level)
        tracker = VertexTracker.starting_in(source, window.to_window(points))
        found = tracker.seek([target], window.to_window(guesses))
        guesses = window.to_picture(found.points)
    trust = np.clip((found.agreement - _LOST) / (_SURE - _LOST), 0, 1)
    return guesses, trust * np.minimum(2.5 * found.conditioning, 1) ** 2
