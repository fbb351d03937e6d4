"""Masks as people draw them."""

import numpy as np

from jetview.arrays import ArrayLike, Float32
from jetview.pictures.layers import OPAQUE, as_picture, unpack

_MOST_LABELS = 64  # whole levels up to this are labels, however they are arranged
_NOISE = 0.1  # of the highest level; compression leaves less than this around an outline


def as_coverage(mask: ArrayLike, name: str = "mask") -> Float32:
    """From 0 to 1, 0 to 255, colours, an alpha channel, or labels of which 0 is the backdrop."""
    array = np.asarray(mask)
    picture = as_picture(array != 0 if array.dtype.kind == "i" else array, name)
    layers = unpack(picture)
    is_alpha = layers[-1].min() < OPAQUE
    levels: Float32 = layers[-1] if is_alpha else layers[:-1].max(0)
    coverage = np.clip(levels / max(levels.max(), 1e-30), 0, 1)
    counts_labels = picture.max() <= _MOST_LABELS and not (picture % 1).any()
    if not is_alpha and (counts_labels or _has_plateaus(coverage)):
        return (coverage > 0).astype(np.float32)
    return coverage


def _has_plateaus(coverage: Float32) -> bool:
    """Partial coverage changes from pixel to pixel, and a label does not."""
    own = coverage[:-1, :-1]
    partial = (own > _NOISE) & (own < 1 - _NOISE)
    flat = partial & (own == coverage[1:, :-1]) & (own == coverage[:-1, 1:])
    return bool(2 * np.count_nonzero(flat) > np.count_nonzero(partial))
