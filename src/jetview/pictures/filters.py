"""Small filters on planar float images, (..., H, W)."""

import numpy as np

from jetview import _core
from jetview.arrays import Array, Bools, Float32


def _neighbours(image: Array, axis: int) -> tuple[Array, Array]:
    """Along the last axis or the one before it. The edges are continued."""

    def part(start: int | None, stop: int | None) -> Array:
        return image[..., start:stop] if axis == -1 else image[..., start:stop, :]

    padded = np.concatenate([part(None, 1), image, part(-1, None)], axis)
    return (
        (padded[..., :-2], padded[..., 2:])
        if axis == -1
        else (padded[..., :-2, :], padded[..., 2:, :])
    )


def blur(image: Float32, rounds: int = 1) -> Float32:
    """By (1, 2, 1) / 4 along both axes."""
    blurred = np.array(image, np.float32, order="C")
    _core.blur(blurred.reshape(-1, *image.shape[-2:]), rounds)
    return blurred


def median_around(image: Float32) -> Float32:
    """Of each three along the columns, and then along the rows."""
    for axis in (-2, -1):
        both = _neighbours(image, axis)
        image = np.clip(image, np.minimum(*both), np.maximum(*both))
    return image


def halved(image: Float32) -> Float32:
    """The means of 2 x 2 pixels; an odd row or column is dropped."""
    rows = image[..., :-1:2, :] + image[..., 1::2, :]
    return (rows[..., :-1:2] + rows[..., 1::2]) / 4


def least_around(image: Array) -> Array:
    """The minimum of each 3 x 3 neighbourhood."""
    for axis in (-1, -2):
        image = np.minimum(image, np.minimum(*_neighbours(image, axis)))
    return image


def fill_in(weighted: Float32, weight: Float32) -> Float32:
    """`weighted / weight`, continued smoothly into where the weight is low or 0."""
    filled = np.array(weighted, np.float32, order="C")
    _core.fill_in(filled, np.ascontiguousarray(weight, np.float32))
    return filled


def spread(chosen: Bools, pixels: int) -> Bools:
    """Also the pixels that are within this many of a chosen one, along both axes."""
    chosen = chosen.copy()
    for plane in (chosen, chosen.T):
        for _ in range(pixels):
            plane[1:] |= plane[:-1]
            plane[:-1] |= plane[1:]
    return chosen


def enlarged(image: Float32, shape: tuple[int, ...]) -> Float32:
    """To twice the size by linear interpolation, and then cut or continued to `shape`."""
    for axis, size in ((-2, shape[0]), (-1, shape[1])):
        places, last = np.arange(size), image.shape[axis] - 1
        own, beside = (
            np.clip(i, 0, last) for i in (places // 2, places // 2 + 2 * (places % 2) - 1)
        )
        image = 0.75 * image.take(own, axis) + 0.25 * image.take(beside, axis)
    return image
