"""Layers: a picture as float planes, one or three colours on black and then the object's coverage."""

import math

import numpy as np
from PIL import Image

from jetview import _core
from jetview.arrays import Array, ArrayLike, Bytes, Float32, Float64
from jetview.errors import InputError
from jetview.kernels import arguments as check
from jetview.pictures.files import check_pixel_count

_OPAQUE = 0.999


def as_picture(image: ArrayLike, name: str = "image") -> Array:
    """(H, W, channels) of a pixel type that the core reads."""
    array = check.pixels_of(image, name)
    if not (array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)):
        raise ValueError(f"{name} must have shape (H, W) or (H, W, 1 to 4), got {array.shape}")
    check.check_size(array.shape[0], array.shape[1], name)
    check_pixel_count(array.shape[0], array.shape[1], name)
    array = check.plain(array, check.pixel_type(array.dtype, name))
    if array.dtype.kind == "f":
        check.check_finite(array, name)
    return array.reshape(*array.shape[:2], -1)


def unpack(picture: Array, factor: int = 1) -> Float32:
    """Layers, reduced by a whole factor. Coverage is the alpha channel, or 1."""
    layers = _core.unpack(picture, factor)
    if picture.dtype.kind == "f" and picture.shape[2] % 2 == 0 and (top := layers[-1].max()) > 1:
        layers /= top  # alpha that runs to 255
    return layers


def as_coverage(mask: ArrayLike, name: str = "mask") -> Float32:
    """A mask as people draw it: 0 to 1, 0 to 255, in colour, or in the alpha channel."""
    array = np.asarray(mask)
    layers = _core.unpack(as_picture(array if array.dtype.kind != "i" else array != 0, name), 1)
    coverage: Float32 = layers[-1] if layers[-1].min() < _OPAQUE else layers[:-1].max(0)
    return np.clip(coverage / max(coverage.max(), 1e-30), 0, 1)


def isolate(
    picture: Array,
    name: str,
    coverage: Float32 | None = None,
    factor: int = 1,
    plate: Float32 | None = None,
) -> Float32:
    """The object's layers. A given coverage comes first, then alpha, then segmentation."""
    if coverage is not None:
        if coverage.shape != picture.shape[:2]:
            raise InputError(f"{name} and its mask differ in size")
        colours = picture[..., : 3 if picture.shape[2] > 2 else 1]
        white = np.iinfo(picture.dtype).max if picture.dtype.kind == "u" else 1
        alpha = coverage * white + 0.5 * (white > 1)
        picture = np.dstack([colours, alpha.astype(picture.dtype)])
    layers = unpack(picture, factor)
    if coverage is not None or (picture.shape[2] % 2 == 0 and layers[-1].min() < _OPAQUE):
        found = bool(layers[-1].any() and layers[:-1].any())
    else:
        found = _core.segment(layers, plate) > 0
    if not found:
        raise InputError(f"{name} is blank: no object stands out from its backdrop")
    return layers


def segment(image: ArrayLike) -> Float32:
    """(H, W): how much of each pixel the object covers, from 0 to 1.

    The backdrop may be dark, light or coloured, unevenly lit and softly shadowed. An alpha channel
    is taken as it is.
    """
    coverage: Float32 = isolate(as_picture(image), "image")[-1].copy()
    return coverage


def to_grey(image: ArrayLike) -> Float32:
    """(H, W) float32 luma of a grey or colour picture; alpha puts it on black."""
    return grey(unpack(as_picture(image)))


def grey(layers: Float32, out: Float32 | None = None) -> Float32:
    out = np.empty(layers.shape[1:], np.float32) if out is None else out
    _core.grey(layers, out)
    return out


def object_box(coverage: Float32) -> Float64:
    """(2, 2): the object's least and greatest (x, y), in pixel edges."""
    covered = coverage >= 0.5 * coverage.max()
    spans = [np.flatnonzero(covered.any(axis))[[0, -1]] for axis in (0, 1)]
    box: Float64 = np.array(spans, np.float64).T + np.array([[0], [1]])
    return box


def to_picture(layers: Float32, alpha: bool = False) -> Bytes:
    """(H, W) or (H, W, 3) uint8 on black; with `alpha`, one more channel and the colours as they are."""
    if alpha:
        layers = np.concatenate([layers[:-1] / np.maximum(layers[-1], 1e-6), layers[-1:]])
    planes = (np.clip(layers if alpha else layers[:-1], 0, 1) * 255 + 0.5).astype(np.uint8)
    return planes[0] if len(planes) == 1 else np.stack(list(planes), -1)


def crop_and_zoom(layers: Float32, corner: Float64, zoom: float, shape: tuple[int, int]) -> Float32:
    """The window that starts at `corner`, in pixel edges; black beyond the picture."""
    height, width = shape
    margin = 0 if zoom == 1 and (corner == np.round(corner)).all() else math.ceil(2 / min(zoom, 1))
    left, top = (np.floor(corner).astype(int) - margin).tolist()
    size = [math.ceil(side / zoom) + 2 * margin + (margin > 0) for side in shape]
    source = np.zeros((len(layers), *size), np.float32)
    part = layers[:, max(top, 0) : max(top + size[0], 0), max(left, 0) : max(left + size[1], 0)]
    y, x = max(-top, 0), max(-left, 0)
    source[:, y : y + part.shape[1], x : x + part.shape[2]] = part
    if not margin:
        return source
    x0, y0 = corner - (left, top)
    box = (x0, y0, x0 + width / zoom, y0 + height / zoom)
    planes = (
        Image.fromarray(p).resize((width, height), Image.Resampling.BICUBIC, box) for p in source
    )
    return _bounded(np.stack([np.asarray(plane) for plane in planes]))


def warp(layers: Float32, inverse: Float64, shape: tuple[int, int]) -> Float32:
    """`inverse` (2, 3) takes output pixels to input pixels; it must not shrink by much."""
    edges = inverse.copy()
    edges[:, 2] += 0.5 - 0.5 * inverse[:, :2].sum(1)
    affine, cubic = Image.Transform.AFFINE, Image.Resampling.BICUBIC
    planes = (
        Image.fromarray(p).transform(shape[::-1], affine, edges.ravel().tolist(), cubic)
        for p in layers
    )
    return _bounded(np.stack([np.asarray(plane) for plane in planes]))


def _bounded(layers: Float32) -> Float32:
    """Cubic filters overshoot at edges."""
    np.clip(layers[-1], 0, 1, out=layers[-1])
    layers[:-1] *= layers[-1] > 0
    return layers
