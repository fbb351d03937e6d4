"""A procedural toy with texture and self-occlusion, whose true geometry is known."""

import colorsys
from dataclasses import dataclass

import numpy as np

from jetview import _core
from jetview import arguments as check
from jetview.arrays import Array, ArrayLike, Bytes, Float32
from jetview.calibration.stated import Stated
from jetview.geometry.camera import Camera
from jetview.once import once
from jetview.pictures.layers import to_picture
from jetview.views.viewset import ViewSet

_SIDE = 128  # the toy fills a picture of this many world units
_LIGHT = np.array([-0.3, -0.4, -0.866])  # in the camera's axes
# Centre, half axes, and lean about y in degrees; parts with y != 0 are mirrored.
_PARTS = (
    ((-6, 0, -6), (32, 21, 20), 0),  # body
    ((26, 0, 18), (17, 15, 15), 0),  # head
    ((41, 0, 13), (12, 8, 6), -15),  # snout
    ((19, 11, 36), (4, 6, 13), 20),  # ears
    ((12, 14, -28), (8, 7, 17), 10),  # legs
    ((-24, 14, -28), (8, 7, 17), -10),
    ((-41, 0, 12), (5, 5, 17), 30),  # tail
    ((-9, 0, 16), (15, 4, 14), 0),  # fin
)


@dataclass(frozen=True)
class Toy:
    """Each seed gives other proportions, colours and markings."""

    seed: int = 0

    @once
    def _parts(self) -> Float32:
        random, rows = np.random.default_rng(self.seed), []
        for centre, half_axes, lean in _PARTS:
            hue, (x, y, z) = (
                random.random(),
                np.array(centre) + random.normal(0, 1.5, 3) * [1, 0, 1],
            )
            colours = [colorsys.hsv_to_rgb(hue, 0.35, 1.0), colorsys.hsv_to_rgb(hue, 0.85, 0.5)]
            cosine, sine = np.cos(np.radians(lean)), np.sin(np.radians(lean))
            axes = np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])
            to_sphere = axes / (np.array(half_axes) * random.uniform(0.85, 1.1, 3))[:, None]
            for side in (1, -1) if y else (1,):
                waves = np.column_stack([random.normal(0, 0.045, (5, 3)), random.random(5)])
                rows.append(
                    np.concatenate([[x, side * y, z], to_sphere, colours, waves], axis=None)
                )
        return np.array(rows, np.float32)

    def _draw(self, camera: Camera, shape: tuple[int, int]) -> tuple[Float32, Float32]:
        check.check_size(*shape, "shape")
        pixels = np.array([[1.0, 0], [0, 1], [0, 0]])
        starts, behind = (camera.unproject(pixels, np.full(3, height)) for height in (0, -1))
        rays = [(points - points[2] * [[1], [1], [0]]).T for points in (starts, behind - starts)]
        view = np.vstack([*rays, _LIGHT @ camera.rotation]).astype(np.float32)
        layers, depth = np.empty((4, *shape), np.float32), np.empty(shape, np.float32)
        _core.draw_toy(self._parts, view, layers, depth)
        return layers, depth

    def render(self, camera: Camera, shape: tuple[int, int], alpha: bool = False) -> Bytes:
        """(H, W, 3) on black, or (H, W, 4). The toy is about 110 world units across."""
        return to_picture(self._draw(camera, shape)[0], alpha)

    def heights(self, camera: Camera, shape: tuple[int, int]) -> Float32:
        """(H, W): how much nearer than the origin each pixel's surface is; NaN beside the toy.

        `camera.unproject(points, heights)` gives the true world points.
        """
        depth = self._draw(camera, shape)[1]
        return np.where(np.isfinite(depth), -depth, np.nan)

    @staticmethod
    def camera(pan: ArrayLike, tilt: ArrayLike, size: int = _SIDE, roll: ArrayLike = 0) -> Camera:
        """Orthographic, for pictures of size x size pixels."""
        return Camera.from_angles(pan, tilt, (_SIDE, _SIDE), roll).resampled(size / _SIDE)

    def views(self, pans: int = 100, tilts: int = 25, size: int = _SIDE) -> ViewSet:
        """A hemisphere of evenly spaced views, drawn as they are read."""
        tilt, pan = np.mgrid[:tilts, :pans].reshape(2, -1) * np.array([[90 / tilts], [360 / pans]])
        cameras, shape = self.camera(pan, tilt, size), (size, size)
        frames = [_ToyFrame(self, camera, shape) for camera in cameras]
        return ViewSet(
            frames, shape, Stated(pan, tilt, cameras=cameras), f"toy {self.seed}", "procedural"
        )


@dataclass(frozen=True)
class _ToyFrame:
    toy: Toy
    camera: Camera
    shape: tuple[int, int]

    @property
    def name(self) -> str:
        return "a view of the toy"

    def read(self, shrink: int) -> tuple[Array, int]:
        return self.toy.render(self.camera, self.shape, alpha=True), 1

    def focal_length(self) -> None:
        return None

    def coverage(self) -> None:
        return None
