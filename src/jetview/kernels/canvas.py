"""Reconstructions in frames of zeros, so that each of E's shifts is an offset into a flat array."""

import numpy as np

from jetview.arrays import Float32

WIDEST_VECTOR = 16
_SPARE_ROWS = 5  # shifts are tried in squares of five, which may reach past the last one


class Canvases:
    """`framed` has 2 max_shift rows of zeros above and below each picture, and max_shift columns to
    either side. Canvases that were never written take no memory."""

    def __init__(self, count: int, shape: tuple[int, ...], max_shift: int) -> None:
        (height, width), self.max_shift = shape, max_shift
        stride = -(-(width + 2 * max_shift) // WIDEST_VECTOR) * WIDEST_VECTOR
        size = count * (height + 4 * max_shift + _SPARE_ROWS) * stride
        memory = np.zeros(size + WIDEST_VECTOR, np.float32)
        aligned = memory[-memory.ctypes.data // 4 % WIDEST_VECTOR :][:size]
        self.framed: Float32 = aligned.reshape(count, height + 4 * max_shift + _SPARE_ROWS, stride)
        self.pictures: Float32 = self.framed[:, 2 * max_shift :, max_shift:][:, :height, :width]
