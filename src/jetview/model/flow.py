"""Corrects a proposed flow between two pictures of features, from coarse to fine."""

import numpy as np

from jetview import _core
from jetview.arrays import Bytes, Float32
from jetview.pictures.filters import enlarged, halved

_LEVELS, _WARPS, _STIFFNESS = 2, 3, 3.5
_COARSEST = 12  # pixels


def corrected_flow(
    own: Bytes, other: Bytes, places: Float32, levels: int = _LEVELS
) -> tuple[Float32, Float32]:
    """The correction to the (2, H, W) places of own pixels in `other`, and the difference that is left."""
    correction = np.zeros_like(places)
    if levels > 1 and min(own.shape[:2]) >= 2 * _COARSEST:
        coarse = corrected_flow(
            _smaller(own), _smaller(other), halved(places) / 2 - 0.25, levels - 1
        )[0]
        correction = 2 * enlarged(coarse, own.shape)
    return correction, _core.correct_flow(own, other, places, _STIFFNESS, _WARPS, correction)


def _smaller(texels: Bytes) -> Bytes:
    rows = texels[:-1:2].astype(np.uint16) + texels[1::2]
    levels: Bytes = ((rows[:, :-1:2] + rows[:, 1::2] + 2) >> 2).astype(np.uint8)
    return levels
