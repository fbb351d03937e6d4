"""Similarities between jets; both backends share them."""

import numpy as np

from jetview.arrays import Array, Float32, Jets

KINDS = ("magnitude", "phase", "disparity", "canberra")


def unit(vectors: Array) -> Float32:
    """Rows scaled to length 1; a zero row stays zero."""
    length = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    scaled: Float32 = vectors / np.where(length > 0, length, 1)
    return scaled


def cosine(a: Array, b: Array) -> Float32:
    scale = np.sqrt(np.vecdot(a, a)) * np.sqrt(np.vecdot(b, b))
    values: Float32 = np.vecdot(a, b) / np.where(scale > 0, scale, 1)
    return values


def magnitude(a: Jets, b: Jets) -> Float32:
    return cosine(np.abs(a), np.abs(b))


def phase(a: Jets, b: Jets) -> Float32:
    return cosine(a.view(np.float32), b.view(np.float32))


def canberra(a: Jets, b: Jets) -> Float32:
    first, second = unit(np.abs(a)), unit(np.abs(b))
    total = first + second
    values: Float32 = 1 - (np.abs(first - second) / np.where(total > 0, total, 1)).mean(-1)
    return values
