"""Large arrays that are made again and again."""

import math
from typing import Any

import numpy as np

from jetview import _core
from jetview.arrays import Array


def pooled(shape: tuple[int, ...], dtype: Any) -> Array:
    """Uninitialised, from the core's pool: fresh pages can cost more than the work that fills them."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    try:
        return np.ndarray(shape, dtype, _core.pooled_bytes(size))
    except MemoryError:
        raise MemoryError(
            f"a result of shape {shape} needs {size / 1e9:.1f} GB, which is not free"
        ) from None
