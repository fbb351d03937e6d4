"""The surface that says where each point of one view lies in every other, and what hides what."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Bools, Float32, Float64, Indices
from jetview.geometry.camera import Camera
from jetview.geometry.screen import screen_matrix, screen_of, transformed
from jetview.geometry.window import Window
from jetview.once import once
from jetview.pictures.filters import least_around

UNLIT = (0.0,) * 7 + (1.0,)
_GRAINS_ACROSS = 110
_LOOKUP_PIXELS = 330  # across the object, in the depth maps that points are looked up in


class Correspondences(NamedTuple):
    points: Float64  # (N, 2); NaN where the source point is not on the object
    visible: Bools


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: Float32  # (V, 3)
    faces: Indices  # (F, 3) int32, anticlockwise from outside

    light: tuple[float, ...] = UNLIT  # see jetview.model.lighting
    softness: float = 1.0  # the width of an edge in the pictures, in pixels
    doubt: str | None = None  # why it may be far from the object's shape

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @once
    def grain(self) -> float:
        """A length in proportion to the object: about one working pixel."""
        return max(float(np.ptp(self.vertices, axis=0).max()), 1e-6) / _GRAINS_ACROSS

    @once
    def radius(self) -> float:
        return max(float(np.linalg.norm(self.vertices, axis=1).max()), 1e-6)

    @property
    def depth_range(self) -> tuple[float, float]:
        """The least depth that any camera sees, and the span of all."""
        return -1.2 * self.radius, 2.4 * self.radius

    def renderer(self, textured: bool = False) -> _core.Renderer:
        hiding = 4 * self.grain * 255 / self.depth_range[1]
        look = [3 * self.grain, hiding, self.softness if textured else 1, *self.light]
        return _core.Renderer(self.vertices, self.faces, np.array([look], np.float32))

    @once
    def bare(self) -> _core.Renderer:
        return self.renderer()

    def draw(self, camera: Camera, shape: tuple[int, ...]) -> Float32:
        """(3, H, W): the depth, infinite beside the object; the coverage; the light, 0 to 255."""
        return self.bare.maps(screen_of(camera), shape[0], shape[1])

    def depth_at(self, camera: Camera, points: Float64) -> Float64:
        """The nearest depth at sub-pixel points; infinite beside the object."""
        seen = camera.project(self.vertices)
        zoom = _LOOKUP_PIXELS / np.ptp(seen, axis=0).max()
        window = Window(seen.min(0) - 4 / zoom, zoom, (_LOOKUP_PIXELS + 10,) * 2)
        depth = self.draw(window.camera(camera), window.shape)[0]
        # An outline pixel's centre may lie just beside the surface.
        depth = np.where(np.isinf(depth), least_around(depth), depth)
        x, y = np.rint(np.clip(window.to_window(points), 0, _LOOKUP_PIXELS + 9)).astype(int).T
        depths: Float64 = depth[y, x].astype(np.float64)
        return depths

    def locate(self, camera: Camera, points: Float64) -> Float64:
        """The world points seen at these pixels; beside the object, at its mean depth."""
        depth = self.depth_at(camera, points)
        known = np.isfinite(depth)
        depth[~known] = depth[known].mean() if known.any() else 0
        return transformed(np.linalg.inv(screen_matrix(camera)), np.column_stack([points, depth]))

    def correspond(self, points: Float64, source: Camera, target: Camera) -> Correspondences:
        depth = self.depth_at(source, points)
        on_object = np.isfinite(depth)
        matrix = screen_matrix(target) @ np.linalg.inv(screen_matrix(source))
        moved = transformed(matrix, np.column_stack([points, np.where(on_object, depth, 0)]))
        visible = on_object & (moved[:, 2] < self.depth_at(target, moved[:, :2]) + 1.5 * self.grain)
        return Correspondences(np.where(on_object[:, None], moved[:, :2], np.nan), visible)
