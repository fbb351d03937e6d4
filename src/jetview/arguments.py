"""Checks what users pass and brings it to the form that the rest takes."""

import math
import operator
import os
from typing import Any, TypeVar

import numpy as np

from jetview.arrays import Array, ArrayLike, Float64, Jets

Kind = TypeVar("Kind")

MAX_SIDE = 1 << 17
MAX_PIXELS = 1 << 28
_PIXEL_TYPES = frozenset(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))


def whole_number(value: Any, name: str, least: int, most: float = math.inf) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, got {value!r}") from None
    if not least <= number <= most:
        bounds = f"at least {least}" if most == math.inf else f"between {least} and {most}"
        raise ValueError(f"{name} must be {bounds}, got {number}")
    return number


def number_within(value: Any, name: str, least: float, most: float) -> float:
    if not isinstance(value, int | float | np.integer | np.floating):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not least <= value <= most:
        raise ValueError(f"{name} must be between {least:g} and {most:g}, got {value}")
    return float(value)


def one_of(value: Any, name: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
    return value


def instance_of(value: Any, kind: type[Kind], name: str) -> Kind:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, got {type(value).__name__}")
    return value


def check_size(height: int, width: int, name: str) -> None:
    if height < 1 or width < 1:
        raise ValueError(f"{name} is empty: it is {width} x {height} pixels")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise ValueError(
            f"{name} is {width} x {height} pixels; the limits are {MAX_SIDE} a side "
            f"and {MAX_PIXELS >> 20} megapixels"
        )


def check_image_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) < 2:
        raise ValueError(f"{name} must have shape (..., H, W), got {shape}")
    if len(shape) > 2 and 1 <= shape[-1] <= 4:
        raise ValueError(
            f"{name} has shape {shape}, whose last axis looks like colour channels; "
            "pass grey images of shape (..., H, W), for example jetview.to_grey(image)"
        )
    check_size(shape[-2], shape[-1], name)


def plain(array: Array, dtype: Any) -> Array:
    """Contiguous, aligned and in this machine's byte order; copied only if it must be."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def pixel_type(dtype: np.dtype[Any], name: str) -> np.dtype[Any]:
    if dtype in _PIXEL_TYPES:
        return dtype
    if dtype.newbyteorder("=") in _PIXEL_TYPES:
        return dtype.newbyteorder("=")
    if dtype.kind in "fb":
        return np.dtype(np.float32)
    raise TypeError(
        f"{name} must be uint8, uint16 or floating point, got {dtype}, whose white level is "
        "unknown; convert it with astype"
    )


def pixels_of(image: ArrayLike, name: str) -> Array:
    if isinstance(image, str | os.PathLike):
        raise TypeError(f"{name} must be an array of pixels, not a file name; open it with Pillow")
    return np.asarray(image)


def as_images(image: ArrayLike, name: str = "image") -> tuple[Array, tuple[int, ...]]:
    """(B, H, W), and the leading shape that B stands for."""
    array = pixels_of(image, name)
    check_image_shape(array.shape, name)
    if array.dtype.kind == "i" or (array.dtype.kind == "u" and array.itemsize > 2):
        array = array.astype(np.float32)  # without a white level, they count as they are
    array = plain(array, pixel_type(array.dtype, name))
    return array.reshape(-1, *array.shape[-2:]), array.shape[:-2]


def as_image(image: ArrayLike, name: str = "image") -> Array:
    images, lead = as_images(image, name)
    if lead:
        raise ValueError(f"{name} must have shape (H, W), got {(*lead, *images.shape[1:])}")
    single: Array = images[0]
    return single


def as_points(points: ArrayLike, name: str = "points") -> Float64:
    """(..., N, 2) float64. Callers check that they are finite where the kernel does not."""
    array = np.asarray(points)
    if array.shape == (0,):
        array = array.reshape(0, 2)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be real numbers, got {array.dtype}")
    if array.ndim < 2 or array.shape[-1] != 2:
        raise ValueError(f"{name} must be (x, y) rows of shape (N, 2), got {array.shape}")
    return plain(array, np.float64)


def as_point_rows(points: ArrayLike, name: str = "points") -> Float64:
    """(N, 2) finite float64, also from OpenCV's (N, 1, 2)."""
    array = as_points(points, name)
    if array.shape[1:] == (1, 2):
        array = array[:, 0]
    if array.ndim != 2:
        raise ValueError(f"{name} must be (x, y) rows of shape (N, 2), got {array.shape}")
    check_finite(array, name)
    return array


def as_jets(jets: ArrayLike, channels: int, name: str) -> Jets:
    array = np.asarray(jets)
    if array.shape[-1:] != (channels,):
        raise ValueError(f"{name} must be jets of shape (..., {channels}), got {array.shape}")
    if array.dtype.kind not in "cf":
        raise TypeError(f"{name} must be complex jets, got {array.dtype}")
    array = plain(array, np.complex64)
    check_finite(array.view(np.float32), name)
    return array


def check_finite(array: Array, name: str) -> None:
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")


def check_out(out: Any, shape: tuple[int, ...], dtype: Any, source: Array) -> None:
    if not isinstance(out, np.ndarray) or out.dtype != dtype:
        got = getattr(out, "dtype", type(out).__name__)
        raise TypeError(f"out must be a NumPy array of {np.dtype(dtype)}, got {got}")
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, got {out.shape}")
    if not out.flags.carray:
        raise ValueError("out must be writable, aligned and C-contiguous")
    if np.may_share_memory(out, source):
        raise ValueError("out must not overlap the image")
