"""What the array API transforms share: levels, borders, patches and complex numbers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device

from jetview.arrays import AnyArray
from jetview.kernels.backend import Mode, axis_modes


def levels_of(images: AnyArray, mode: Mode, dc_free: bool) -> AnyArray:
    xp = array_namespace(images)
    full_scale = 255 if images.dtype == xp.uint8 else 65535 if images.dtype == xp.uint16 else 1
    levels = xp.astype(images, xp.float32) / full_scale
    if not bool(xp.all(xp.isfinite(levels))):
        raise ValueError("image holds NaN, infinity or values too large for float32")
    if dc_free and "constant" not in axis_modes(mode):
        # A constant has no response; removing one spares float32 from cancelling it.
        levels -= xp.mean(levels, axis=(1, 2), keepdims=True)
    return levels


def padded_spectrum(
    levels: AnyArray, mode: Mode, radii: tuple[int, int], margin: int = 0
) -> tuple[AnyArray, slice, slice]:
    """(B, 1, H', W') for filters of these (y, x) radii, and the rows and columns of its inverse that
    hold the picture and `margin` pixels around it."""
    xp, kept = array_namespace(levels), []
    for axis, own, radius in zip((1, 2), axis_modes(mode), radii, strict=True):
        size = levels.shape[axis]
        before = 0 if own == "wrap" and not margin else radius + margin
        # Zeros beyond one edge serve the other edge too.
        total = size + before + (margin if own == "constant" else before)
        if before:
            positions = xp.arange(_fast_size(total), device=device(levels))
            index, inside = extended_index(positions - before, size, own)
            levels = xp.take(levels, index, axis=axis) * (inside[:, None] if axis == 1 else inside)
        kept.append(slice(before - margin, before + size + margin))
    spectrum = xp.fft.fftn(xp.astype(levels, xp.complex64), axes=(1, 2))[:, None, ...]
    return spectrum, kept[0], kept[1]


def sum_patches(
    levels: AnyArray,
    mode: Mode,
    radius: int,
    view: AnyArray,
    points: AnyArray,
    sums: Callable[[AnyArray, AnyArray, AnyArray], AnyArray],
) -> AnyArray:
    """`sums` gets the (N, side, side) patches about the points' nearest pixels, (N, 2, side) weights
    of their columns and rows, and the (N, 2) offsets of the points from their centres."""
    xp, (_, height, width) = array_namespace(levels), levels.shape
    flat, (y_mode, x_mode) = xp.reshape(levels, (-1,)), axis_modes(mode)
    steps = xp.arange(-radius, radius + 1, device=device(levels))

    def block(view: AnyArray, points: AnyArray) -> AnyArray:
        nearest = xp.round(points)
        pixel, fraction = xp.astype(nearest, xp.int64), points - nearest
        x, x_inside = extended_index(pixel[:, 0:1] + steps, width, x_mode)
        y, y_inside = extended_index(pixel[:, 1:2] + steps, height, y_mode)
        index = ((view[:, None] * height + y) * width)[:, :, None] + x[:, None, :]
        patches = xp.reshape(xp.take(flat, xp.reshape(index, (-1,))), index.shape)
        return sums(patches, xp.stack([x_inside, y_inside], axis=1), fraction)

    return in_blocks(block, view, points, (2 * radius + 1) ** 2)


def point_rows(points: AnyArray, count: int) -> tuple[AnyArray, AnyArray]:
    """From (1 or count, N, 2): each row's image, and the (count N, 2) rows."""
    xp = array_namespace(points)
    if not bool(xp.all(xp.abs(points) < 1e9)):
        raise ValueError("points must be finite and within 1e9 pixels")
    rows = xp.reshape(xp.broadcast_to(points, (count, *points.shape[1:])), (-1, 2))
    return xp.arange(rows.shape[0], device=device(points)) // max(1, points.shape[1]), rows


def channels_last(dense: AnyArray) -> AnyArray:
    xp = array_namespace(dense)
    moved = xp.permute_dims(dense, (0, 2, 3, 1))
    return xp.reshape(xp.reshape(moved, (-1,)), moved.shape)


def rotation(angles: AnyArray) -> AnyArray:
    """exp(i angles) as complex64; wrapping first keeps large angles exact."""
    xp = array_namespace(angles)
    wrapped = xp.astype(angles - 2 * math.pi * xp.round(angles / (2 * math.pi)), xp.float32)
    return complex_of(xp.cos(wrapped), xp.sin(wrapped))


def complex_of(real: AnyArray, imaginary: AnyArray) -> AnyArray:
    xp = array_namespace(real)
    return xp.astype(imaginary, xp.complex64) * 1j + real


def like(other: AnyArray, values: Any, dtype: Any) -> AnyArray:
    xp = array_namespace(other)
    return xp.asarray(np.array(values, order="C"), dtype=dtype, device=device(other))


def on_cpu(array: AnyArray) -> bool:
    return "cpu" in str(device(array)).lower()


def in_blocks(block: Any, view: AnyArray, points: AnyArray, values_per_point: int) -> AnyArray:
    """Blocks that fit a CPU's cache, or that keep a GPU busy."""
    xp, count = array_namespace(points), points.shape[0]
    step = max(1, (1 << (18 if on_cpu(points) else 26)) // values_per_point)
    spans = [slice(i, min(i + step, count)) for i in range(0, max(count, 1), step)]
    return xp.concat([block(view[span], points[span, :]) for span in spans])


def extended_index(index: AnyArray, size: int, mode: str) -> tuple[AnyArray, AnyArray]:
    """The pixel that stands for each index, and 1 or 0 for whether it counts."""
    xp = array_namespace(index)
    counts = xp.astype(((index >= 0) & (index < size)) | (mode != "constant"), xp.float32)
    if mode in ("constant", "wrap"):
        return index % size, counts
    if mode == "nearest" or size == 1:
        return xp.clip(index, 0, size - 1), counts
    repeated = int(mode == "reflect")  # the edge pixel
    period = 2 * (size - 1 + repeated)
    return xp.minimum(index % period, period - repeated - index % period), counts


def _fast_size(least: int) -> int:
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in (1, 3, 5, 9, 15, 25, 27))
