"""What is behind the object in a novel view, coarsely."""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Float32
from jetview.geometry.camera import Camera
from jetview.model.sample import Sample

_SAME_ROLL = 10  # degrees


class Backdrops:
    def __init__(self, samples: Sequence[Sample]) -> None:
        self._rolls = Camera.stack([sample.camera for sample in samples]).roll
        self._levels = np.array([sample.backdrop for sample in samples], np.float32)
        self._is_plain = np.ptp(self._levels, axis=(0, 2, 3)).max() <= 1
        self._flat = self._levels.mean(0) if self._levels.any() else None

    def behind(
        self, shares: list[tuple[int, float]], camera: Camera, shape: tuple[int, ...]
    ) -> Float32 | None:
        """(3, side, side), or None for black."""
        if self._is_plain:
            return self._flat
        roll = camera.roll
        blend: Float32 = np.zeros_like(self._levels[0])
        for sample, weight in shares:
            blend += weight * _turned(
                self._levels[sample], float(roll - self._rolls[sample]), shape
            )
        return blend


def _turned(backdrop: Float32, degrees: float, shape: tuple[int, ...]) -> Float32:
    if abs((degrees + 180) % 360 - 180) < _SAME_ROLL:
        return backdrop
    side = backdrop.shape[1]
    middle = (side - 1) / 2
    y, x = np.mgrid[:side, :side] - middle
    z = (x * shape[1] + 1j * y * shape[0]) * np.exp(1j * np.radians(degrees))
    x, y = (
        np.rint(np.clip(v + middle, 0, 2 * middle)).astype(int)
        for v in (z.real / shape[1], z.imag / shape[0])
    )
    return backdrop[:, y, x]
