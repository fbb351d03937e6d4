"""Which level is white, in pictures whose type does not say."""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Array
from jetview.pictures.colour import split_alpha

_SENSOR_WHITES = (255, 1023, 4095)
_FOURTEEN_BITS = 16383
_HIGHLIGHT, _MOST_HIGHLIGHTS = 1.5, 0.2  # a float level, and the share of lit pixels above it
_CLEARLY_COUNTS = 16  # a float level that no picture on a scale of 0 to 1 commonly has
_PROBED_SIDE = 256


def white_level(pictures: Sequence[Array]) -> float | None:
    """In the units of layers, where a type's full scale is 1. None if floats leave it open."""
    kinds = {picture.dtype for picture in pictures}
    if np.dtype(np.uint8) in kinds:
        return 1
    colours = [split_alpha(picture)[0] for picture in pictures]
    if kinds == {np.dtype(np.uint16)}:
        return _sensor_white(max(float(own.max()) for own in colours)) / 65535
    step = 1 + max(pictures[0].shape) // _PROBED_SIDE
    levels = np.concatenate([own[::step, ::step].ravel() for own in colours])
    # A dark backdrop and its noise say nothing, nor do a few stray highlights.
    lit = levels[levels > 0.05]
    if np.count_nonzero(lit > _HIGHLIGHT) <= max(_MOST_HIGHLIGHTS * len(lit), 1e-3 * len(levels)):
        return 1
    if np.quantile(lit[lit > _HIGHLIGHT], 0.9) < _CLEARLY_COUNTS:
        return None
    return _sensor_white(float(np.quantile(lit, 0.999)) / 1.2)  # filters and noise overshoot


def _sensor_white(peak: float) -> float:
    """A 16-bit picture that stays below a quarter may just be dark, unless it saturates there."""
    if peak == _FOURTEEN_BITS:
        return peak
    return next((white for white in _SENSOR_WHITES if peak <= white), 65535)
