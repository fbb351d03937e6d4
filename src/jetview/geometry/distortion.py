"""Lens distortion, on image coordinates at a focal length of 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jetview.arrays import Float64

# From (..., 2) points of a pinhole camera to where the lens shows them.
Distortion = Callable[[Float64], Float64]


@dataclass(frozen=True)
class BrownConrady:
    """As in OpenCV: radial terms in r^2, r^4 and so on, over `rational` ones, and decentring."""

    radial: tuple[float, ...]
    tangential: tuple[float, float] = (0, 0)
    rational: tuple[float, ...] = ()

    def __bool__(self) -> bool:
        return any((*self.radial, *self.tangential, *self.rational))

    def __call__(self, points: Float64) -> Float64:
        x, y = np.moveaxis(points, -1, 0)
        square, (p1, p2) = x * x + y * y, self.tangential
        above, below = (np.polyval([*k[::-1], 1], square) for k in (self.radial, self.rational))
        across = 2 * p1 * x * y + p2 * (square + 2 * x * x)
        down = 2 * p2 * x * y + p1 * (square + 2 * y * y)
        return np.stack([x * above / below + across, y * above / below + down], -1)


@dataclass(frozen=True)
class FieldOfView:
    """Devernay and Faugeras's model, with its one angle in radians."""

    omega: float

    def __bool__(self) -> bool:
        return abs(self.omega) > 1e-6

    def __call__(self, points: Float64) -> Float64:
        radius = np.maximum(np.linalg.norm(points, axis=-1, keepdims=True), 1e-12)
        seen = np.arctan(2 * radius * math.tan(self.omega / 2)) / self.omega
        return np.asarray(points * seen / radius)
