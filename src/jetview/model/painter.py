"""Draws the surface from any camera, in the colours of the sample views and on their backdrop."""

from collections.abc import Sequence

import numpy as np

from jetview import _core
from jetview.arrays import Bytes, Float32, Float64
from jetview.geometry.camera import Camera
from jetview.geometry.screen import screen_of
from jetview.model.sample import BACKDROP_SIDE, Sample
from jetview.model.surface import Surface

Texture = tuple[Bytes, Float64]
_SAME_ROLL = 10  # degrees


class Painter:
    def __init__(
        self, surface: Surface, samples: Sequence[Sample], textures: Sequence[Texture]
    ) -> None:
        cameras = Camera.stack([sample.camera for sample in samples])
        self._towards, self._rolls = cameras.towards.astype(np.float32), cameras.roll
        texels, matrices = zip(*textures, strict=True)
        self._renderer = surface.renderer(texels, matrices, self._towards)
        self._backdrops = np.array([sample.backdrop for sample in samples], np.float32)
        self._plain = np.ptp(self._backdrops, axis=(0, 2, 3)).max() <= 1
        self._flat = self._backdrops.mean(0) if self._backdrops.any() else None

    def shares(self, towards: Float64) -> list[tuple[int, float]]:
        """The samples that a view from this direction is made of, and their weights."""
        return _core.shares(self._towards, towards.tolist())

    def backdrop(self, camera: Camera, shape: tuple[int, ...]) -> Float32 | None:
        if self._plain:
            return self._flat
        roll = camera.roll
        blend: Float32 = np.zeros_like(self._backdrops[0])
        for sample, weight in self.shares(camera.towards):
            blend += weight * _turned(
                self._backdrops[sample], float(roll - self._rolls[sample]), shape
            )
        return blend

    def paint(
        self,
        camera: Camera,
        shape: tuple[int, ...],
        channels: int,
        backdrop: Float32 | None,
        threads: int,
        exposure: float = 1,
        maps: Float32 | None = None,
    ) -> Bytes:
        """(H, W, channels); two or four channels include alpha. `maps` takes `Surface.draw`'s."""
        out = np.empty((shape[0], shape[1], channels), np.uint8)
        self._renderer.picture(screen_of(camera), exposure, backdrop, out, maps, threads)
        return out


def _turned(backdrop: Float32, degrees: float, shape: tuple[int, ...]) -> Float32:
    if abs((degrees + 180) % 360 - 180) < _SAME_ROLL:
        return backdrop
    middle = (BACKDROP_SIDE - 1) / 2
    y, x = np.mgrid[:BACKDROP_SIDE, :BACKDROP_SIDE] - middle
    z = (x * shape[1] + 1j * y * shape[0]) * np.exp(1j * np.radians(degrees))
    x, y = (
        np.rint(np.clip(v + middle, 0, 2 * middle)).astype(int)
        for v in (z.real / shape[1], z.imag / shape[0])
    )
    return backdrop[:, y, x]
