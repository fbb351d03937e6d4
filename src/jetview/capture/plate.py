"""A textured backdrop that does not turn, recovered from the pictures that show parts of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jetview.arrays import Array, Bools, Float32, Float64
from jetview.capture.backdrop_motion import STILL, backdrop_motion, magnified
from jetview.kernels.bank import job_bank
from jetview.kernels.responses import Responses
from jetview.pictures.filters import blur, spread
from jetview.pictures.layers import grey, unpack
from jetview.pictures.resampling import pulled

_LEAST_SIGHTINGS = 3  # pictures that must agree on a pixel
_ALIGNING_SIDE = 200  # pixels, at least, at which a shaking camera is followed
_STEADY = 0.15  # of those pixels
_SAME_TEXTURE = 0.42  # the difference in fine detail, as a share of that detail
_CLOSING = 0.06  # of the picture: plain gaps up to twice this wide within what turns belong to it


class Plate(NamedTuple):
    colours: Float32  # where the backdrop never shows, a level below all others
    reference: Float32 | None  # the layers that it lies like, if the camera shakes

    @classmethod
    def of(cls, pictures: Sequence[Float32], is_shaky: bool) -> "Plate":
        if not is_shaky:
            return cls(_most_repeated([layers[:-1] for layers in pictures]), None)
        aligned = [_moved(layers[:-1], _motion(pictures[0], layers)) for layers in pictures]
        return cls(_most_repeated(aligned), pictures[0])

    @property
    def is_shaky(self) -> bool:
        return self.reference is not None

    def behind(self, picture: Array, factor: int, white: float | None) -> Float32:
        if self.reference is None:
            return self.colours
        return _moved(self.colours, _motion(unpack(picture, factor, white), self.reference))


def find_plate(pictures: Sequence[Float32]) -> Plate | None:
    """The backdrop behind these layers, if their borders are textured and alike."""
    if len(pictures) < 5 or len({picture.shape for picture in pictures}) > 1:
        return None
    colours = [layers[:-1] for layers in pictures]
    if _roughness(_borders(colours[:1])) <= 0.06 * np.ptp(colours[0]):
        return None
    found = [m for other in pictures[1:] if (m := _motion(pictures[0], other)) is not STILL]
    shakes = [
        np.abs((motion - STILL) @ [*pictures[0].shape[:0:-1], 2]).max() / 2 for motion in found
    ]
    # An object that fills the frame can pass for a backdrop in a few pictures, but not in most.
    is_shaky = 2 * len(found) > len(pictures) and max(shakes) > _STEADY
    borders = _borders(colours)
    if not is_shaky and _roughness(borders) <= 4 * _noise(borders):
        return None
    return Plate.of(pictures, is_shaky)


def _motion(here: Float32, there: Float32) -> Float64:
    """`STILL` itself if the borders do not match."""
    factor = max(1, max(here.shape) // _ALIGNING_SIDE)
    images = (unpack(grey(layers)[..., None], factor)[0] for layers in (here, there))
    motion = backdrop_motion(*(Responses(job_bank(None), image, "reflect") for image in images))
    return STILL if motion is None else magnified(motion, factor)


def _moved(colours: Float32, motion: Float64) -> Float32:
    return np.array([pulled(plane, motion) for plane in colours])


def _borders(pictures: Sequence[Float32]) -> Float32:
    """(pictures, colours, pixels), clockwise."""
    sides = ([p[:, 0], p[:, :, -1], p[:, -1, ::-1], p[:, ::-1, 0]] for p in pictures)
    return np.array([np.concatenate(four, 1) for four in sides])


def _roughness(borders: Float32) -> float:
    still, lag = np.median(borders, axis=0), max(1, borders.shape[2] // 100)
    bends = np.abs(np.roll(still, lag, 1) + np.roll(still, -lag, 1) - 2 * still).max(0)
    return float(np.quantile(bends, 0.6))


def _noise(borders: Float32) -> float:
    return float(np.median(np.abs(np.diff(borders, axis=0)).max(1)))


def _most_repeated(pictures: Sequence[Float32]) -> Float32:
    """Each pixel's most repeated colour: the backdrop recurs, and a turning object does not."""
    contrast = float(np.ptp(pictures[0]))
    tolerance = max(2.5 * _noise(_borders(pictures)), 0.015 * contrast)
    plate, most = np.zeros_like(pictures[0]), np.zeros(pictures[0].shape[1:], int)
    for candidate in pictures:
        total, sightings = np.zeros_like(plate), np.zeros_like(most)
        for picture in pictures:
            agrees = np.abs(picture - candidate).max(0) <= tolerance
            total += picture * agrees
            sightings += agrees
        np.divide(total, sightings, out=plate, where=sightings > most)
        np.maximum(most, sightings, out=most)
    plate[:, (most < _LEAST_SIGHTINGS) | _always_turning(pictures)] = (
        pictures[0].min() - 0.25 * contrast
    )
    return plate


def _always_turning(pictures: Sequence[Float32]) -> Bools:
    """Where no fine detail recurs. A round object's colours do recur there, so they cannot tell."""
    factor = max(1, max(pictures[0].shape) // _ALIGNING_SIDE)
    images = np.array([unpack(colours.mean(0)[..., None], factor)[0] for colours in pictures])
    # Detail along the rows and along the columns apart: a turn leaves a rim in its place.
    details = np.array(np.gradient(blur(images), axis=(1, 2))).swapaxes(0, 1)
    rank = _LEAST_SIGHTINGS - 1  # the nearest picture is the own one
    misses = np.array(
        [np.partition(blur(np.abs(details - own), 4), rank, axis=0)[rank] for own in details]
    )
    floor = 1.5 * np.quantile(misses, 0.3) + 0.001 * np.ptp(images[0])  # for plain, noisy parts
    changes = (misses / (blur(np.abs(details), 4) + floor)).max(1).min(0)
    turning = ~spread(changes < _SAME_TEXTURE, 1)
    reach = round(_CLOSING * max(turning.shape))
    closed = ~spread(~spread(np.pad(turning, reach), reach), reach)[reach:-reach, reach:-reach]
    height, width = pictures[0].shape[1:]
    unknown: Bools = spread(closed, 1) & (changes > _SAME_TEXTURE / 2)
    return unknown.repeat(factor, 0).repeat(factor, 1)[:height, :width]
