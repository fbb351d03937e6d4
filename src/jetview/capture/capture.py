"""A set's pictures, and what a few of them say about all: the object's size, place and backdrop."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jetview.arrays import Array, Float32, Float64
from jetview.capture.plate import Plate, find_plate
from jetview.errors import InputError
from jetview.geometry.paths import golden_places
from jetview.geometry.window import Window
from jetview.once import built_once
from jetview.parallel import Workers
from jetview.pictures.filters import blur
from jetview.pictures.frames import Frame
from jetview.pictures.layers import OPAQUE, grey, isolate, object_box, unpack
from jetview.pictures.white import white_level

MAX_VIEWS = 200_000
WORKING_EXTENT = 112  # pixels across the object that the default bank and grid suit
_NATIVE_EXTENT = 144  # up to which pictures are used as they are
_PROBES, _PROBE_SIDE = 12, 320
_LEAST_CHANGE = 0.25  # of the greatest; shadows and noise change less
_KEPT_BYTES, _DECODED_BYTES = 192 << 20, 96 << 20


def check_view_count(count: int, source: object) -> None:
    if count == 0:
        raise InputError(f"{source} holds no views")
    if count > MAX_VIEWS:
        raise InputError(f"{source} holds more than {MAX_VIEWS:,} views, which is the limit")


class Survey(NamedTuple):
    views: list[int]  # those that were probed
    boxes: Float64  # (probes, 2 corners, xy): the object's, in pixel edges
    moving: Float64  # (2 corners, xy): the box in which the probes differ
    plate: Plate | None  # a textured backdrop, at the probes' resolution
    factor: int  # by which the probes were reduced
    colours: int
    white: float | None  # the level that layers show as 1; None if the pictures leave it open

    @property
    def moving_extent(self) -> float:
        return float(np.diff(self.moving, axis=0).max())


class Capture:
    def __init__(self, frames: Sequence[Frame], shape: tuple[int, int]) -> None:
        self.frames, self.shape = frames, shape
        self._kept: dict[tuple[int, int], Float32] = {}
        self._decoded: dict[tuple[int, int], tuple[Array, int]] = {}
        self._surveys: dict[None, Survey] = {}
        self._plates: dict[int, Plate] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_kept": {}, "_decoded": {}}

    @property
    def survey(self) -> Survey:
        return self._surveys.get(None) or self.take_survey(Workers(1))

    def take_survey(self, workers: Workers) -> Survey:
        return built_once(self._surveys, None, lambda: self._surveyed(workers))

    def _surveyed(self, workers: Workers) -> Survey:
        count = len(self.frames)
        places = golden_places(_PROBES, count) if count > _PROBES else np.arange(count)
        views = sorted(set(places.tolist()))
        factor = reduction_at_most(max(self.shape) / _PROBE_SIDE)
        pictures = workers.map(lambda view: self._read(view, factor), views)
        white = white_level([picture for picture, _ in pictures])
        unpacked = [unpack(picture, factor // done, white) for picture, done in pictures]
        plate, boxes = find_plate(unpacked), []
        for i, (picture, done) in zip(views, pictures, strict=True):
            boxes.append(object_box(self._isolate(i, picture, done, factor, plate, white)[-1]))
        colours = max(len(layers) for layers in unpacked) - 1
        return Survey(
            views,
            np.array(boxes) * factor,
            _moving_box(unpacked) * factor,
            plate,
            factor,
            colours,
            white,
        )

    @property
    def extent(self) -> float:
        """The object's greatest width or height, in the pictures' pixels."""
        return float(np.diff(self.survey.boxes, axis=1).max())

    @property
    def zoom(self) -> float:
        """From the pictures' pixels to working pixels."""
        return working_zoom(self.extent)

    @property
    def has_given_masks(self) -> bool:
        """Files or alpha, as against outlines that are found by segmentation."""
        return (
            self.frames[0].coverage() is not None
            or self.whole(0, self.survey.factor)[-1].min() < OPAQUE
        )

    def layers(self, index: int, factor: int = 1, keep: bool = False) -> Float32:
        """The object in one view, reduced by a whole factor. Results are shared: do not write."""
        if (kept := self._kept.get((index, factor))) is not None:
            return kept
        picture, done = self._read(index, factor)
        plate, white = self._plate_at(factor), self.survey.white
        layers = self._in_own_colours(self._isolate(index, picture, done, factor, plate, white))
        if keep and layers.nbytes * (len(self._kept) + 1) <= _KEPT_BYTES:
            self._kept[index, factor] = layers
        return layers

    def whole(self, index: int, factor: int = 1) -> Float32:
        """One view with its backdrop, as layers whose coverage is the picture's own alpha."""
        picture, done = self._read(index, factor)
        return self.unpacked(picture, factor // done)

    def unpacked(self, picture: Array, factor: int) -> Float32:
        return self._in_own_colours(unpack(picture, factor, self.survey.white))

    def masked(self, index: int, factor: int = 1) -> Float32:
        """The colours of `whole` with the coverage of `layers`."""
        picture, done = self._read(index, factor)
        whole, white = self.unpacked(picture, factor // done), self.survey.white
        whole[-1] = self._isolate(index, picture, done, factor, self._plate_at(factor), white)[-1]
        return whole

    def _read(self, index: int, factor: int) -> tuple[Array, int]:
        """A picture that its decoder reduces takes long for its size, so the first ones are kept."""
        key = index, math.gcd(factor, 8)
        if (kept := self._decoded.get(key)) is not None:
            return kept
        picture, done = self.frames[index].read(factor)
        if done > 1 and picture.nbytes * (len(self._decoded) + 1) <= _DECODED_BYTES:
            self._decoded[key] = picture, done
        return picture, done

    def _in_own_colours(self, layers: Float32) -> Float32:
        """For a grey file among colour ones, or the reverse."""
        if len(layers) - 1 == self.survey.colours:
            return layers
        return layers[[0, 0, 0, 1]] if len(layers) == 2 else np.stack([grey(layers), layers[3]])

    def _plate_at(self, factor: int) -> Plate | None:
        survey = self.survey
        if survey.plate is None or factor == survey.factor:
            return survey.plate
        is_shaky = survey.plate.is_shaky
        return built_once(
            self._plates,
            factor,
            lambda: Plate.of([self.whole(i, factor) for i in survey.views], is_shaky),
        )

    def _isolate(
        self,
        index: int,
        picture: Array,
        done: int,
        factor: int,
        plate: Plate | None,
        white: float | None,
    ) -> Float32:
        frame = self.frames[index]
        if picture.shape[:2] != Window.reduced(self.shape, done).shape:
            raise InputError(f"{frame.name} has changed its size since the views were loaded")
        coverage = frame.coverage()
        if coverage is not None and done > 1:
            coverage = unpack(coverage[..., None], done)[0]
        behind = plate and plate.behind(picture, factor // done, white)
        return isolate(picture, frame.name, coverage, factor // done, behind, white)


def _moving_box(pictures: list[Float32]) -> Float64:
    change = blur(np.ptp([grey(layers) for layers in pictures], axis=0), 2)
    return object_box(change >= _LEAST_CHANGE * np.quantile(change, 0.999))


def reduction_at_most(limit: float) -> int:
    """A whole factor in which JPEG decoding can share: 1, 2, 4 or a multiple of 8."""
    most = max(1, math.floor(limit))
    unit = min(8, 1 << (most.bit_length() - 1))
    return most // unit * unit


def reduction_at_least(limit: float) -> int:
    least = max(1, math.ceil(limit))
    unit = min(8, 1 << (least - 1).bit_length())
    return -(-least // unit) * unit


def working_zoom(extent: float) -> float:
    return 1.0 if extent <= _NATIVE_EXTENT else WORKING_EXTENT / extent
