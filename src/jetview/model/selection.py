"""Chooses the sample views, by drawing the other views from them and measuring the result."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jetview.arrays import Bools, Float32, Float64, Indices
from jetview.geometry.camera import Camera
from jetview.geometry.pose import Pose
from jetview.model.cutout import Cutout, cut_out
from jetview.model.painter import Painter, Texture
from jetview.model.placement import place_samples
from jetview.model.sample import Sample, backdrop_of
from jetview.model.surface import Surface
from jetview.parallel import Workers
from jetview.pictures.layers import unpack
from jetview.views.viewset import ViewSet

_SOFTNESSES = (1.0, 1.5, 2.2, 3.2, 4.5)
_SOFTNESS_VIEWS, _QUALITY_VIEWS = 8, 48


class Choice(NamedTuple):
    places: Indices  # among the candidates
    samples: list[Sample]
    textures: list[Texture]


def psnr(squared_errors: Sequence[float] | Float64) -> Float64:
    decibels: Float64 = -10 * np.log10(np.maximum(squared_errors, 1e-10))
    return decibels


class Selector:
    """`candidates` are evenly spread views, and `cutouts` those views at a size that is quick to draw."""

    def __init__(
        self,
        views: ViewSet,
        candidates: Indices,
        cutouts: Sequence[Cutout],
        surface: Surface,
        reduction: int,
        workers: Workers,
    ) -> None:
        self._views, self._candidates, self._cutouts = views, candidates, cutouts
        self._reduction, self._workers, self.surface = reduction, workers, surface
        self._towards = views.cameras.towards[candidates]
        self._made: dict[int, tuple[Sample, Texture]] = {}

    def _sample(self, place: int) -> tuple[Sample, Texture]:
        if place not in self._made:
            views, view, cutout = self._views, int(self._candidates[place]), self._cutouts[place]
            backdrop = backdrop_of(views.capture, view, cutout)
            if cutout.factor != self._reduction:
                cutout = cut_out(views.capture, view, views.cameras[view], self._reduction)
            sample = Sample.of(
                cutout, backdrop, Pose(float(views.pan[view]), float(views.tilt[view]))
            )
            self._made[place] = (
                sample,
                sample.texture(self.surface, self._reduction / self._cutouts[0].factor),
            )
        return self._made[place]

    def _choice(self, places: Indices) -> Choice:
        samples, textures = zip(*self._workers.map(self._sample, places.tolist()), strict=True)
        return Choice(places, list(samples), list(textures))

    def drawn(self, painter: Painter, cutout: Cutout, camera: Camera) -> tuple[Float32, Float32]:
        """The colours on black as drawn from `camera`, and as they are in the cutout."""
        colours = cutout.layers[:-1]
        picture = painter.paint(camera, colours.shape[1:], len(colours), None, 1)
        return unpack(picture)[:-1], colours

    def _errors(self, choice: Choice) -> Float64:
        """The summed squared error of each candidate."""
        painter = Painter(self.surface, choice.samples, choice.textures)

        def error(cutout: Cutout) -> float:
            difference = np.subtract(*self.drawn(painter, cutout, cutout.camera))
            return float(np.vdot(difference, difference))

        errors: Float64 = np.array(self._workers.map(error, self._cutouts)) + 1e-9
        return errors

    def error_with(self, count: int) -> float:
        """With this many evenly spread samples."""
        return float(
            np.sqrt(self._errors(self._choice(place_samples(self._towards, count)))).mean()
        )

    def choose(self, count: int) -> Choice:
        """Evenly spread, or closer together where the error is high if that measures better."""
        even = self._choice(place_samples(self._towards, count))
        if len(self._candidates) < 2 * count:
            return even
        errors = self._errors(even)
        nearby = np.exp((self._towards @ self._towards.T - 1) * count / 1.5)
        need = (nearby @ errors / nearby.sum(1)) ** 0.3
        adapted = self._choice(place_samples(self._towards, count, need))
        return (
            adapted
            if np.sqrt(self._errors(adapted)).mean() < 0.99 * np.sqrt(errors).mean()
            else even
        )

    def unseen(self, choice: Choice, most: int = _QUALITY_VIEWS) -> list[int]:
        """Views that are not stored; where there are enough, ones that did not shape the surface either."""
        others = np.setdiff1d(np.arange(len(self._views)), self._candidates)
        if len(others) < most:
            others = np.setdiff1d(np.arange(len(self._views)), self._candidates[choice.places])
        return sorted(np.random.default_rng(0).permutation(others)[:most].tolist())

    def finish(self, choice: Choice) -> Float64:
        """Fits the softness of edges, and returns the PSNR of unseen views against their pictures."""
        textures = self._workers.map(lambda sample: sample.texture(self.surface), choice.samples)
        truths = self._workers.map(self._picture, self.unseen(choice, _SOFTNESS_VIEWS))

        def scorer(softness: float) -> Painter:
            return Painter(replace(self.surface, softness=softness), choice.samples, textures)

        best, least = _SOFTNESSES[0], math.inf
        for softness in _SOFTNESSES if truths else ():
            painter = scorer(softness)
            if (error := sum(self._miss(painter, *truth) for truth in truths)) > 0.98 * least:
                break
            best, least = softness, error
        painter, self.surface = scorer(best), replace(self.surface, softness=best)
        return psnr(
            self._workers.map(
                lambda view: self._miss(painter, *self._picture(view)), self.unseen(choice)
            )
        )

    def _picture(self, view: int) -> tuple[Camera, Float32, Bools]:
        colours = self._views.capture.whole(view, self._reduction)[:-1]
        return (
            self._views.cameras[view].resampled(1 / self._reduction),
            colours,
            self._views.capture.layers(view, self._reduction)[-1] > 0,
        )

    def _miss(self, painter: Painter, camera: Camera, colours: Float32, on_object: Bools) -> float:
        shape, channels = colours.shape[1:], len(self._cutouts[0].layers) - 1
        picture = painter.paint(camera, shape, channels, painter.backdrop(camera, shape), 1)
        # The empty backdrop would flatter the figure.
        on_object = on_object | (self.surface.draw(camera, shape)[1] > 0)
        return float(np.mean((unpack(picture)[:-1] - colours)[:, on_object] ** 2))
