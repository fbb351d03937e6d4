"""Frames: pictures that are read when they are needed."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from jetview import _core
from jetview.arrays import Array, Float32, Float64
from jetview.geometry.distortion import Distortion
from jetview.geometry.window import Window
from jetview.pictures.colour import as_levels, full_scale
from jetview.pictures.files import focal_length_of, read_picture, wide_profile_of
from jetview.pictures.filters import fill_in
from jetview.pictures.layers import as_picture, unpack
from jetview.pictures.masks import as_coverage

_NODES = 129  # a side, of the grid on which distortion is computed


class Frame(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, shrink: int) -> tuple[Array, int]:
        """(H, W, channels), and the divisor of `shrink` by which it is already reduced."""

    def coverage(self) -> Float32 | None:
        """The mask that came with it, at full size."""

    def focal_length(self) -> float | None:
        """In pixels, if the file states it."""


class Rectification(NamedTuple):
    """From a file's pixels to those of a pinhole camera without skew."""

    stored: Float64  # the file's own (3, 3) camera matrix
    distortion: Distortion | None
    pinhole: Float64
    shape: tuple[int, int]  # of the result

    def apply(self, picture: Array, reduction: int) -> Array:
        window = Window.reduced(self.shape, reduction)
        y, x = (np.linspace(0, side - 1, _NODES) for side in window.shape)
        pixels = window.to_picture(np.stack(np.meshgrid(x, y), -1))
        rays = (pixels - self.pinhole[:2, 2]) / self.pinhole.diagonal()[:2]
        seen = (self.distortion(rays) if self.distortion else rays) @ self.stored[:2, :2].T
        nodes = window.to_window(seen + self.stored[:2, 2]).astype(np.float32)
        return _core.remap(picture, nodes, *window.shape)


@dataclass(frozen=True)
class FileFrame:
    name: str
    mask: str | None = None
    upright: bool = True  # false beside poses that refer to the stored pixels
    usable: str | None = None  # a mask that is 0 on pixels to ignore, such as a watermark
    rectification: Rectification | None = None

    def read(self, shrink: int, in_srgb: bool = True) -> tuple[Array, int]:
        array, done = read_picture(self.name, self.upright, shrink, in_srgb)
        picture = as_picture(array, self.name)
        if self.usable:
            picture = _painted_over(picture, unpack(self._mask(self.usable)[..., None], done)[0])
        return self.rectification.apply(picture, done) if self.rectification else picture, done

    def coverage(self) -> Float32 | None:
        if self.mask is None:
            return None
        coverage = self._mask(self.mask)
        if self.rectification:
            return self.rectification.apply(coverage[..., None], 1)[..., 0].clip(0, 1)
        return coverage

    def focal_length(self) -> float | None:
        return focal_length_of(self.name)

    def profile(self) -> bytes | None:
        return wide_profile_of(self.name)

    def _mask(self, name: str) -> Float32:
        return as_coverage(read_picture(name, self.upright, in_srgb=False)[0], name)


def _painted_over(picture: Array, usable: Float32) -> Array:
    """Unusable pixels continue their surroundings."""
    known = (usable > 0.99).astype(np.float32)
    planes = np.moveaxis(picture, 2, 0).astype(np.float32) * (known / full_scale(picture))
    filled = as_levels(np.moveaxis(fill_in(planes, known), 0, 2), picture)
    return np.ascontiguousarray(np.where(known[..., None], picture, filled))


@dataclass(frozen=True, eq=False)
class ArrayFrame:
    name: str
    image: Array
    mask: Array | None = None

    def read(self, shrink: int) -> tuple[Array, int]:
        return as_picture(self.image, self.name), 1

    def coverage(self) -> Float32 | None:
        return None if self.mask is None else as_coverage(self.mask, f"the mask of {self.name}")

    def focal_length(self) -> None:
        return None
