"""A gallery's two kinds of object: a model, which can be drawn at any pose, and a few labelled views."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.capture.working import WorkingViews
from jetview.geometry.camera import Camera, rotation_from_angles
from jetview.geometry.pose import Pose
from jetview.geometry.window import Window
from jetview.model.model import Model
from jetview.model.placement import spread_views
from jetview.pictures.layers import object_box
from jetview.pictures.resampling import cut
from jetview.views.viewset import ViewSet

_RING_STEP, _SPHERE_STEP = 10.0, 12.0  # degrees between the views that a model is known by
_MOST_VIEWS = 200
_MARGIN = 4  # working pixels


class Placement(NamedTuple):
    pose: Pose
    camera: Camera  # in working pixels


class ModelSubject:
    def __init__(self, model: Model) -> None:
        self._model, self._orbit = model, model.contents.orbit
        self.scale = model.contents.scale
        self.freedom = 1 if self._orbit.is_ring else 2
        vertices = model.contents.surface.vertices
        self._hull = vertices[:: 1 + len(vertices) // 400]

    def known_views(self) -> Iterator[tuple[Placement, Float32]]:
        """Each with its layers at working scale."""
        orbit, (low, high) = self._orbit, self._orbit.tilts
        rings = (
            [orbit.usual_tilt]
            if orbit.is_ring
            else np.linspace(low + 3, high - 3, max(1, round((high - low) / _SPHERE_STEP)))
        )
        for tilt in rings:
            # Near the pole a change of pan still turns the picture, so rings thin out only a little.
            count = round(
                360 / _RING_STEP
                if orbit.is_ring
                else 360 / _SPHERE_STEP * max(np.cos(np.radians(tilt)), 0.8)
            )
            for pan in np.arange(count) * 360 / count:
                if orbit.covers(pan, tilt):
                    pose, camera = (
                        Pose(float(pan), float(tilt)),
                        orbit.camera(pan, tilt)[0].resampled(self.scale),
                    )
                    window = Window.around(self.bounds(Placement(pose, camera)), margin=_MARGIN)
                    camera = window.camera(camera)
                    yield (
                        Placement(pose, camera),
                        self._model.draw(camera, window.shape, self.scale),
                    )

    def bounds(self, placement: Placement) -> Float64:
        seen = placement.camera.project(self._hull)
        return np.array([seen.min(0), seen.max(0)])

    def draw(self, placement: Placement, shape: tuple[int, int]) -> tuple[Float32, Float32]:
        """Layers, and depth."""
        maps = np.empty((3, *shape), np.float32)
        return self._model.draw(placement.camera, shape, self.scale, maps), maps[0]

    def turned(self, placement: Placement, pan: float, tilt: float) -> Placement:
        """With the camera's own angles grown by these, as far as the capture covers."""
        orbit = self._orbit
        pose = orbit.nearest_covered(*orbit.angles.turned(placement.pose, pan, tilt))
        return Placement(
            pose, replace(placement.camera, rotation=orbit.angles.rotation(pose, orbit.roll))
        )


class ViewsSubject:
    """Its views are used as they are, so a placement can only shift and scale one of them."""

    freedom = 0

    def __init__(self, views: ViewSet) -> None:
        pan, tilt = views.pan, views.tilt
        chosen = spread_views(-rotation_from_angles(pan, tilt, 0)[:, 2], _MOST_VIEWS)
        working, self.scale = WorkingViews(views.capture), views.capture.zoom
        self._views = {}
        for view in np.sort(chosen).tolist():
            layers = working.layers(view)
            self._views[Pose(float(pan[view]), float(tilt[view]))] = layers

    def known_views(self) -> Iterator[tuple[Placement, Float32]]:
        camera = replace(Camera.from_angles(0, 0, (1, 1)), principal=np.full(2, -0.5))
        return ((Placement(pose, camera), layers) for pose, layers in self._views.items())

    def bounds(self, placement: Placement) -> Float64:
        box: Float64 = object_box(self._views[placement.pose][-1]) * placement.camera.scale
        return box + placement.camera.principal

    def draw(self, placement: Placement, shape: tuple[int, int]) -> tuple[Float32, Float32]:
        zoom = float(placement.camera.scale[0])
        window = Window(-(placement.camera.principal + 0.5) / zoom, zoom, shape)
        return cut(self._views[placement.pose], window), np.zeros(shape, np.float32)

    def turned(self, placement: Placement, pan: float, tilt: float) -> Placement:
        return placement


Subject = ModelSubject | ViewsSubject
