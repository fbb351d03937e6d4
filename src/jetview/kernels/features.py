"""Statistics of a picture's responses: what `GaborBank.features` asks for, and what it gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jetview import arguments as check
from jetview.arrays import AnyArray, ArrayLike, Float32
from jetview.kernels import foreign
from jetview.kernels.wavelets import Wavelets


@dataclass(frozen=True, eq=False)
class Features:
    """`mean` and `variance` are (..., channels), or (..., rows, columns, channels) with blocks.

    `maxima` is (..., H, W, scales): each pixel's greatest value over a scale's orientations.
    `angles` has the orientation that gave it, in radians. Both are None unless asked for.
    """

    mean: AnyArray
    variance: AnyArray
    maxima: AnyArray = None
    angles: AnyArray = None


class Request(NamedTuple):
    part: str  # magnitude or real
    weights: Float32 | None  # (1 or B, H, W)
    block: tuple[int, int]
    maxima: bool


def checked_weights(mask: ArrayLike | None, shape: tuple[int, ...]) -> Float32 | None:
    if mask is None:
        return None
    array = np.asarray(foreign.fetched(mask, "mask"))
    if array.shape not in (shape, shape[-2:]):
        raise ValueError(f"mask must have the image's shape, {shape}, got {array.shape}")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"mask must be booleans or weights, got {array.dtype}")
    weights = check.plain(array, np.float32).reshape(-1, *shape[-2:])
    if not 0 <= weights.min(initial=0) <= weights.max(initial=0) < np.inf:
        raise ValueError("mask must be finite and not negative")
    return weights


def checked_block(block: Any, shape: tuple[int, ...]) -> tuple[int, int]:
    if block is None:
        return shape[-2], shape[-1]
    if np.shape(block) not in ((), (2,)):
        raise ValueError(f"block must be a side or (height, width), got {block!r}")
    height, width = (check.whole_number(side, "block", 1) for side in np.broadcast_to(block, 2))
    return min(height, shape[-2]), min(width, shape[-1])


def summarise(planes: Iterable[AnyArray], wavelets: Wavelets, request: Request) -> Features:
    """From one (B, H, W) complex plane after another, against the array API."""
    means: list[AnyArray] = []
    variances = []
    best: dict[int, tuple[AnyArray, AnyArray]] = {}
    for plane, wavelet, group in zip(planes, wavelets.each, wavelets.groups.tolist(), strict=True):
        xp = foreign.namespace(plane)
        values = xp.real(plane) if request.part == "real" else xp.abs(plane)
        if not means:
            given = np.ones((1, *plane.shape[1:])) if request.weights is None else request.weights
            weights = _blocks(
                xp.asarray(given, dtype=xp.float64, device=plane.device), request.block
            )
            totals = xp.sum(weights, axis=(2, 4), keepdims=True)
            weights = weights / xp.where(totals > 0, totals, totals + np.nan)
        blocks = _blocks(values, request.block)
        mean = xp.sum(blocks * weights, axis=(2, 4), keepdims=True)
        means.append(mean[:, :, 0, :, 0])
        variances.append(xp.sum((blocks - mean) ** 2 * weights, axis=(2, 4)))
        if request.maxima:
            angle = xp.full_like(values, wavelet.angle)
            greatest, before = best.get(group, (values, angle))
            best[group] = xp.maximum(values, greatest), xp.where(values > greatest, angle, before)
    columns = [means, variances, *zip(*best.values(), strict=True)]
    return Features(*(xp.astype(xp.stack(own, axis=-1), xp.float32) for own in columns))


def _blocks(values: AnyArray, block: tuple[int, int]) -> AnyArray:
    """(B, H, W) -> (B, rows, height, columns, width), with zeros in the last blocks."""
    xp, (count, height, width) = foreign.namespace(values), values.shape
    rows, columns = -(-height // block[0]), -(-width // block[1])
    shape = (count, rows * block[0], columns * block[1])
    padded = xp.zeros(shape, dtype=values.dtype, device=values.device)
    padded[:, :height, :width] = values
    return xp.reshape(padded, (count, rows, block[0], columns, block[1]))
