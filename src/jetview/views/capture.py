"""A set's pictures, and what a few of them say about all: the object's size, place and backdrop."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.errors import InputError
from jetview.pictures.frames import Frame
from jetview.pictures.layers import isolate, object_box, unpack

MAX_VIEWS = 200_000
WORKING_EXTENT = 112  # pixels across the object that the default bank and grid suit
_NATIVE_EXTENT = 144  # up to which pictures are used as they are
_PROBES, _PROBE_SIDE = 12, 320
_LEAST_SIGHTINGS = 3  # probes that must agree on a pixel of a still backdrop
_KEPT_BYTES = 192 << 20


def check_view_count(count: int, source: object) -> None:
    if count == 0:
        raise InputError(f"{source} holds no views")
    if count > MAX_VIEWS:
        raise InputError(f"{source} holds more than {MAX_VIEWS:,} views, which is the limit")


class Survey(NamedTuple):
    views: list[int]  # those that were probed
    boxes: Float64  # (probes, 2 corners, xy): the object's, in pixel edges
    plate: Float32 | None  # a still, textured backdrop, at the probes' resolution
    factor: int  # by which the probes were reduced
    colours: int


class Capture:
    def __init__(self, frames: Sequence[Frame], shape: tuple[int, int]) -> None:
        self.frames, self.shape = frames, shape
        self._kept: dict[tuple[int, int], Float32] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_kept": {}}

    @cached_property
    def survey(self) -> Survey:
        # Golden-ratio steps spread the probes over both pan and tilt, whatever the order of views.
        count = len(self.frames)
        places = np.arange(_PROBES) * 0.618034 % 1 * count if count > _PROBES else np.arange(count)
        views = sorted(set(places.astype(int).tolist()))
        factor = self.factor_for(_PROBE_SIDE / max(self.shape))
        pictures = [self.frames[i].read(factor) for i in views]
        unpacked = [unpack(picture, factor // done) for picture, done in pictures]
        plate, boxes = _still_backdrop(unpacked), []
        for i, (picture, done) in zip(views, pictures, strict=True):
            boxes.append(object_box(self._isolate(i, picture, done, factor, plate)[-1]))
        colours = max(len(layers) for layers in unpacked) - 1
        return Survey(views, np.array(boxes) * factor, plate, factor, colours)

    @property
    def extent(self) -> float:
        """The object's greatest width or height, in the pictures' pixels."""
        return float(np.diff(self.survey.boxes, axis=1).max())

    @property
    def zoom(self) -> float:
        """From the pictures' pixels to working pixels."""
        return working_zoom(self.extent)

    def factor_for(self, zoom: float) -> int:
        """A whole reduction that keeps at least this zoom, and that JPEG decoding can share in."""
        most = max(1, math.floor(1 / zoom))
        unit = min(8, 1 << (most.bit_length() - 1))
        return most // unit * unit

    def layers(self, index: int, factor: int = 1, keep: bool = False) -> Float32:
        """The object in one view, reduced by a whole factor. Results are shared: do not write."""
        if (kept := self._kept.get((index, factor))) is not None:
            return kept
        survey = self.survey
        picture, done = self.frames[index].read(factor)
        layers = self._isolate(index, picture, done, factor, self._plate_at(factor))
        if len(layers) - 1 != survey.colours:  # a grey file among colour ones, or the reverse
            layers = (
                layers[[0, 0, 0, 1]]
                if len(layers) == 2
                else np.stack([layers[:3].mean(0), layers[3]])
            )
        if keep and layers.nbytes * (len(self._kept) + 1) <= _KEPT_BYTES:
            self._kept[index, factor] = layers
        return layers

    def _reduced_shape(self, factor: int) -> tuple[int, int]:
        return -(-self.shape[0] // factor), -(-self.shape[1] // factor)

    def _plate_at(self, factor: int) -> Float32 | None:
        plate = self.survey.plate
        if plate is None or factor == self.survey.factor:
            return plate
        if (kept := self._kept.get((-1, factor))) is None:
            probes = (self.frames[i].read(factor) for i in self.survey.views)
            kept = _plate([unpack(picture, factor // done)[:-1] for picture, done in probes])
            self._kept[-1, factor] = kept
        return kept

    def _isolate(
        self, index: int, picture: Any, done: int, factor: int, plate: Float32 | None
    ) -> Float32:
        frame = self.frames[index]
        if picture.shape[:2] != self._reduced_shape(done):
            raise InputError(f"{frame.name} has changed its size since the views were loaded")
        coverage = frame.coverage()
        if coverage is not None and done > 1:
            coverage = unpack(coverage[..., None], done)[0]
        return isolate(picture, frame.name, coverage, factor // done, plate)


def working_zoom(extent: float) -> float:
    return 1.0 if extent <= _NATIVE_EXTENT else WORKING_EXTENT / extent


def _still_backdrop(pictures: list[Float32]) -> Float32 | None:
    """The backdrop behind these layers, if their borders are textured and alike."""
    if len(pictures) < 5 or len({picture.shape for picture in pictures}) > 1:
        return None
    colours = [layers[:-1] for layers in pictures]
    borders = _borders(colours)
    still, lag = np.median(borders, axis=0), max(1, borders.shape[2] // 100)
    roughness = np.abs(np.roll(still, lag, 1) + np.roll(still, -lag, 1) - 2 * still).max(0)
    if np.quantile(roughness, 0.6) <= max(4 * _noise(borders), 0.06 * np.ptp(colours[0])):
        return None
    return _plate(colours)


def _borders(pictures: list[Float32]) -> Float32:
    """(pictures, colours, pixels), clockwise."""
    sides = ([p[:, 0], p[:, :, -1], p[:, -1, ::-1], p[:, ::-1, 0]] for p in pictures)
    return np.array([np.concatenate(four, 1) for four in sides])


def _noise(borders: Float32) -> float:
    return float(np.median(np.abs(np.diff(borders, axis=0)).max(1)))


def _plate(pictures: list[Float32]) -> Float32:
    """Each pixel's most repeated colour: the backdrop recurs, and a turning object does not."""
    contrast = float(np.ptp(pictures[0]))
    tolerance = max(2.5 * _noise(_borders(pictures)), 0.015 * contrast)
    # Where the backdrop never shows, a level below all others makes every picture differ from it.
    plate = np.full_like(pictures[0], pictures[0].min() - 0.25 * contrast)
    most = np.full(plate.shape[1:], _LEAST_SIGHTINGS - 1)
    for candidate in pictures:
        total, sightings = np.zeros_like(plate), np.zeros_like(most)
        for picture in pictures:
            agrees = np.abs(picture - candidate).max(0) <= tolerance
            total += picture * agrees
            sightings += agrees
        np.divide(total, sightings, out=plate, where=sightings > most)
        np.maximum(most, sightings, out=most)
    return plate
