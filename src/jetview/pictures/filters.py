"""Small filters on planar float images, (..., H, W)."""

import numpy as np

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
    for axis in (-1, -2) * rounds:
        total = np.add(*_neighbours(image, axis))
        total *= 0.5
        total += image
        image = np.multiply(total, 0.5, out=total)
    return image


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
    height, width = weight.shape
    if max(height, width) == 1:
        return weighted / np.maximum(weight, np.float32(1e-12))

    def summed(image: Float32) -> Float32:
        padded = np.zeros((*image.shape[:-2], height + height % 2, width + width % 2), np.float32)
        padded[..., :height, :width] = image
        return 4 * halved(padded)

    coarse = fill_in(summed(weighted), summed(weight)).repeat(2, -1).repeat(2, -2)
    lacking = np.maximum(0.3 - weight, 0)
    filled: Float32 = (weighted + lacking * blur(coarse[..., :height, :width])) / (weight + lacking)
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
