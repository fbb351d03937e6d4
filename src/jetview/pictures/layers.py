"""Layers: a picture as float planes, one or three colours on black and then the object's coverage."""

import numpy as np

from jetview import _core
from jetview import arguments as check
from jetview.arrays import Array, ArrayLike, Bytes, Float32, Float64
from jetview.errors import InputError
from jetview.kernels import foreign
from jetview.pictures.colour import as_levels, split_alpha
from jetview.pictures.files import check_pixel_count

OPAQUE = 0.999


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


def unpack(picture: Array, factor: int = 1, white: float | None = None) -> Float32:
    """Layers, reduced by a whole factor. Coverage is the alpha channel, or 1.

    With `white`, that level becomes 1 and no colour exceeds it.
    """
    if white and picture.dtype.kind == "f":
        colours, alpha = split_alpha(picture)
        picture = np.dstack([np.minimum(colours, white), alpha])
    layers = _core.unpack(picture, factor)
    if picture.dtype.kind == "f" and picture.shape[2] % 2 == 0 and (top := layers[-1].max()) > 1:
        layers /= top  # alpha that runs to 255
    if white not in (None, 1):
        layers[:-1] /= white
    return layers


def isolate(
    picture: Array,
    name: str,
    coverage: Float32 | None = None,
    factor: int = 1,
    plate: Float32 | None = None,
    white: float | None = None,
) -> Float32:
    """The object's layers. A given coverage comes first, then alpha, then segmentation."""
    if coverage is not None:
        if coverage.shape != picture.shape[:2]:
            raise InputError(f"{name} and its mask differ in size")
        picture = np.dstack([split_alpha(picture)[0], as_levels(coverage, picture)])
    layers = unpack(picture, factor, white)
    if coverage is not None or (picture.shape[2] % 2 == 0 and layers[-1].min() < OPAQUE):
        found = bool(layers[-1].any() and layers[:-1].any())
    else:
        found = _core.segment(layers, plate) > 0
    if not found:
        raise InputError(f"{name} is blank: no object stands out from its backdrop")
    return layers


@foreign.same_kind
def segment(image: ArrayLike) -> Float32:
    """(H, W): how much of each pixel the object covers, from 0 to 1.

    The backdrop may be dark, light or coloured, unevenly lit and softly shadowed. An alpha channel
    is taken as it is.
    """
    coverage: Float32 = isolate(as_picture(image), "image")[-1].copy()
    return coverage


@foreign.same_kind
def to_grey(image: ArrayLike) -> Float32:
    """(H, W) float32 luma of a grey or colour picture; alpha puts it on black."""
    return grey(unpack(as_picture(image)))


def grey(layers: Float32, out: Float32 | None = None) -> Float32:
    out = np.empty(layers.shape[1:], np.float32) if out is None else out
    _core.grey(layers, out)
    return out


def object_box(coverage: Array) -> Float64:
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
