"""A gallery's two kinds of object: a model, which can be drawn at any pose, and a few labelled views.

Each can be kept as bytes, which are decoded only when a picture may show that object.
"""

import cmath
import io
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from jetview.arrays import Bytes, Float32, Float64
from jetview.capture.working import WorkingViews, image_map
from jetview.errors import InputError, first_line
from jetview.geometry.camera import Camera, rolled, rotation_from_angles, wrap_degrees
from jetview.geometry.pose import Pose
from jetview.geometry.window import Window
from jetview.model import storage
from jetview.model.model import Model
from jetview.model.placement import spread_views
from jetview.once import once
from jetview.pictures.files import read_picture
from jetview.pictures.layers import object_box, to_picture, unpack
from jetview.pictures.resampling import cut, warp
from jetview.views.viewset import ViewSet

_RING_STEP, _SPHERE_STEP = 10.0, 12.0  # degrees between the views that a model is known by
_MOST_VIEWS = 200
_MARGIN = 4  # working pixels


class Placement(NamedTuple):
    pose: Pose
    camera: Camera
    roll: float = 0  # degrees by which the picture is turned anticlockwise from the capture's

    def moved(self, origin: Float64, target: Float64, size: float, roll: float) -> "Placement":
        """With its picture enlarged and turned about `origin`, which then lies at `target`."""
        camera, turn = self.camera, cmath.rect(1, -math.radians(roll))
        offset, principal = (turn * complex(*v) for v in (camera.offset, camera.principal - origin))
        camera = replace(
            camera,
            rotation=rolled(camera.rotation, math.radians(roll)),
            scale=size * camera.scale,
            offset=np.array([offset.real, offset.imag]),
            principal=target + size * np.array([principal.real, principal.imag]),
        )
        return Placement(self.pose, camera, float(wrap_degrees(self.roll + roll)))


class KnownView(NamedTuple):
    pose: Pose
    corner: Float64  # of the layers, in the pixels of the subject's `placed`
    layers: Float32
    depth: Float32  # in pixels


class ModelSubject:
    """`source` is a model, or a name and the bytes of its file."""

    def __init__(self, source: Model | tuple[str, bytes]) -> None:
        self._source = source

    @once
    def _model(self) -> Model:
        if isinstance(self._source, Model):
            return self._source
        name, data = self._source
        return Model(storage.read(io.BytesIO(data), name))

    def forget(self) -> None:
        """Frees what drawing has decoded."""
        self._model.forget()

    def encoded(self) -> bytes:
        if not isinstance(self._source, Model):
            return self._source[1]
        storage.write_to(self._source.contents, buffer := io.BytesIO())
        return buffer.getvalue()

    @property
    def scale(self) -> float:
        """From the capture's pixels to working pixels."""
        return self._model.contents.scale

    @property
    def freedom(self) -> int:
        """In how many of pan and tilt it can turn."""
        return 1 if self._model.contents.orbit.is_ring else 2

    def placed(self, pose: Pose) -> Placement:
        """As in the capture, in working pixels."""
        return Placement(pose, self._model.contents.orbit.camera(*pose)[0].resampled(self.scale))

    def known_views(self) -> Iterator[KnownView]:
        for pose in self._spread_poses():
            placement = self.placed(pose)
            window = Window.around(self.bounds(placement), margin=_MARGIN)
            camera = window.camera(placement.camera)
            layers, depth = self.draw(placement._replace(camera=camera), window.shape)
            if (drawn := np.isfinite(depth)).any() and layers[-1].any():
                relief = np.minimum(depth, depth[drawn].max()) * np.float32(camera.scale[0])
                yield KnownView(pose, window.corner, layers, relief)

    def _spread_poses(self) -> Iterator[Pose]:
        orbit = self._model.contents.orbit
        rings = [(orbit.usual_tilt, round(360 / _RING_STEP))]
        if not orbit.is_ring:
            low, high = orbit.tilts
            tilts = np.linspace(low + 3, high - 3, max(1, round((high - low) / _SPHERE_STEP)))
            # Near the pole a change of pan still turns the picture, so rings thin out only a little.
            counts = 360 / _SPHERE_STEP * np.maximum(np.cos(np.radians(tilts)), 0.8)
            rings = list(zip(tilts.tolist(), map(round, counts), strict=True))
        poses = (Pose(i * 360 / count, tilt) for tilt, count in rings for i in range(count))
        return (pose for pose in poses if orbit.covers(*pose))

    def bounds(self, placement: Placement) -> Float64:
        vertices = self._model.contents.surface.vertices
        seen = placement.camera.project(vertices[:: 1 + len(vertices) // 400])
        return np.array([seen.min(0), seen.max(0)])

    def draw(self, placement: Placement, shape: tuple[int, int]) -> tuple[Float32, Float32]:
        """Layers, and depth."""
        maps = np.empty((3, *shape), np.float32)
        return self._model.draw(placement.camera, shape, self.scale, maps), maps[0]

    def turned(self, placement: Placement, roll: float, pan: float, tilt: float) -> Placement:
        """With the camera's own angles grown by these, as far as the capture covers."""
        orbit, roll = self._model.contents.orbit, float(wrap_degrees(placement.roll + roll))
        pose = orbit.nearest_covered(*orbit.angles.turned(placement.pose, pan, tilt))
        rotation = orbit.angles.rotation(pose, orbit.roll + roll)
        return Placement(pose, replace(placement.camera, rotation=rotation), roll)


class ViewsSubject:
    """Its views are used as they are, so a placement can only shift, scale and roll one of them.

    `sheet` is a PNG file of the views, one below the other, with their coverage as alpha.
    """

    freedom = 0

    def __init__(self, name: str, sheet: bytes, poses: Float64, scale: float) -> None:
        self._name, self._sheet, self.scale = name, sheet, scale
        self._places = {Pose(*pose): place for place, pose in enumerate(poses.tolist())}
        self._count = len(poses)

    @classmethod
    def of(cls, name: str, views: ViewSet) -> "ViewsSubject":
        poses = np.column_stack([views.pan, views.tilt])
        chosen = np.sort(
            spread_views(-rotation_from_angles(views.pan, views.tilt, 0)[:, 2], _MOST_VIEWS)
        )
        working = WorkingViews(views.capture)
        layers = np.concatenate([working.layers(view) for view in chosen.tolist()], 1)
        layers[:-1] /= max(1.0, float(layers[:-1].max()))
        Image.fromarray(to_picture(layers, alpha=True)).save(
            sheet := io.BytesIO(), "PNG", compress_level=1
        )
        return cls(name, sheet.getvalue(), poses[chosen], views.capture.zoom)

    def forget(self) -> None:
        vars(self).pop("_pictures", None)

    def encoded(self) -> bytes:
        return self._sheet

    @once
    def _pictures(self) -> Bytes:
        try:
            sheet = read_picture(io.BytesIO(self._sheet))[0]
            return sheet.reshape(self._count, -1, *sheet.shape[1:])
        except ValueError as error:
            raise InputError(
                f"the views of {self._name} are damaged: {first_line(error)}"
            ) from None

    def _layers(self, pose: Pose) -> Float32:
        return unpack(self._pictures[self._places[pose]])

    def placed(self, pose: Pose) -> Placement:
        camera = Camera.from_angles(*pose, self._pictures.shape[1:3])
        return Placement(pose, replace(camera, scale=camera.scale * self.scale))

    def known_views(self) -> Iterator[KnownView]:
        for pose in self._places:
            layers = self._layers(pose)
            yield KnownView(pose, np.zeros(2), layers, np.zeros_like(layers[0]))

    def bounds(self, placement: Placement) -> Float64:
        (left, top), (right, bottom) = object_box(self._layers(placement.pose)[-1])
        corners = [[left, top, 1], [right, top, 1], [left, bottom, 1], [right, bottom, 1]]
        seen = corners @ image_map(self.placed(placement.pose).camera, placement.camera).T
        return np.array([seen.min(0), seen.max(0)])

    def draw(self, placement: Placement, shape: tuple[int, int]) -> tuple[Float32, Float32]:
        layers, own = self._layers(placement.pose), self.placed(placement.pose).camera
        window = Window.whole(layers.shape[1:], min(placement.camera.scale[0] / own.scale[0], 1))
        inverse = image_map(placement.camera, window.camera(own))
        return warp(cut(layers, window), inverse, shape), np.zeros(shape, np.float32)

    def turned(self, placement: Placement, roll: float, pan: float, tilt: float) -> Placement:
        return placement.moved(placement.camera.principal, placement.camera.principal, 1, roll)


Subject = ModelSubject | ViewsSubject
