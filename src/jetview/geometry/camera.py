"""Orthographic and perspective cameras in one form."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jetview.arrays import ArrayLike, Float64

_ARRAYS = ("rotation", "scale", "principal", "offset", "distance")


@dataclass(frozen=True, eq=False)
class Camera:
    """One camera, or several along a leading axis. It shows the world point X at

        principal + scale * (R X + offset)[:2] / (1 + (R X)[2] / distance)

    `rotation` R follows OpenCV: its rows are right, down and forwards. `scale` is in pixels per
    world unit at the depth of the origin, and `distance` is infinite for an orthographic camera.

    Cameras that were fitted to pictures together have one `fit` other than 0, and a world of their
    own. `to_given`, where there is one, leads from this world to the one that the user stated.
    """

    rotation: Float64  # (..., 3, 3)
    scale: Float64  # (..., 2)
    principal: Float64  # (..., 2)
    offset: Float64  # (..., 2)
    distance: Float64  # (...)
    fit: int = 0
    to_given: Float64 | None = field(default=None, repr=False)  # (4, 4): a similarity

    @classmethod
    def from_angles(
        cls, pan: ArrayLike, tilt: ArrayLike, shape: Sequence[int], roll: ArrayLike = 0
    ) -> "Camera":
        """Orthographic, with the origin at the centre of an image of this (H, W)."""
        rotation = rotation_from_angles(pan, tilt, roll)
        if not np.isfinite(rotation).all():
            raise ValueError("pan, tilt and roll must be finite")
        ones = np.ones((*rotation.shape[:-2], 2))
        centre = (np.array([shape[1], shape[0]]) - 1) / 2
        return cls(rotation, ones, ones * centre, 0 * ones, np.full(ones.shape[:-1], np.inf))

    @classmethod
    def from_opencv(
        cls, matrix: ArrayLike, rotation: ArrayLike, translation: ArrayLike
    ) -> "Camera":
        """Perspective, from K and the R and t that take the world to the camera."""
        k, r, t = (np.asarray(a, np.float64) for a in (matrix, rotation, translation))
        # An origin in the camera's own plane has no picture, but one just in front of it has.
        depth, k = np.where(t[..., 2] == 0, 1e-9, t[..., 2]), np.broadcast_to(k, r.shape)
        scale = k[..., [0, 1], [0, 1]] / depth[..., None]
        return cls(r, scale, k[..., :2, 2], t[..., :2], depth, to_given=np.eye(4))

    @classmethod
    def stack(cls, cameras: Sequence["Camera"]) -> "Camera":
        arrays: dict[str, Any] = {
            name: np.stack([getattr(one, name) for one in cameras]) for name in _ARRAYS
        }
        return replace(cameras[0], **arrays)

    def __len__(self) -> int:
        return len(self.distance)

    def __getitem__(self, index: Any) -> "Camera":
        return Camera(
            *(getattr(self, name)[index] for name in _ARRAYS), fit=self.fit, to_given=self.to_given
        )  # type: ignore[misc]

    def __iter__(self) -> Iterator["Camera"]:
        return (self[i] for i in range(len(self)))

    @property
    def projection(self) -> Float64:
        """(..., 3, 4), scaled so that the origin's third coordinate is 1."""
        matrix = np.ones((*self.rotation.shape[:-2], 3, 4))
        matrix[..., 2, :3] = self.rotation[..., 2, :] / np.asarray(self.distance)[..., None]
        matrix[..., :2, :3], matrix[..., :2, 3] = self.rotation[..., :2, :], self.offset
        matrix[..., :2, :] *= self.scale[..., None]
        matrix[..., :2, :] += self.principal[..., None] * matrix[..., 2:, :]
        return matrix

    @property
    def centre(self) -> Float64:
        """(..., 2): where the origin appears."""
        return self.principal + self.scale * self.offset

    @property
    def towards(self) -> Float64:
        """(..., 3): the unit vector from the origin to the camera."""
        sideways = self.offset / np.asarray(self.distance)[..., None]
        away = self.rotation[..., 2, :] + (sideways[..., None] * self.rotation[..., :2, :]).sum(-2)
        direction: Float64 = -away / np.linalg.norm(away, axis=-1, keepdims=True)
        return direction

    @property
    def tilt(self) -> Float64:
        towards = self.towards
        return _degrees(towards[..., 2], np.hypot(towards[..., 0], towards[..., 1]))

    @property
    def pan(self) -> Float64:
        """In [0, 360). At a pole it follows the camera's x axis."""
        towards, right = self.towards, self.rotation[..., 0, :]
        at_pole = np.hypot(towards[..., 0], towards[..., 1]) < 1e-7
        sine = np.where(at_pole, right[..., 1], towards[..., 0])
        return _degrees(sine, np.where(at_pole, right[..., 0], -towards[..., 1])) % 360

    @property
    def roll(self) -> Float64:
        """How far the camera's x axis is turned towards the y axis of an upright one."""
        level = rotation_from_angles(self.pan, 0, 0)[..., 0, :]
        right, down = (np.vecdot(self.rotation[..., axis, :], level) for axis in (0, 1))
        return _degrees(-down, right)

    def project(self, world: ArrayLike) -> Float64:
        """(..., N, 3) -> (..., N, 2)."""
        matrix = self.projection
        image = np.asarray(world, np.float64) @ matrix[..., :3].mT + matrix[..., None, :, 3]
        points: Float64 = image[..., :2] / image[..., 2:]
        return points

    def unproject(self, points: ArrayLike, height: ArrayLike) -> Float64:
        """The world points seen at (..., N, 2), `height` nearer to the camera than the origin is."""
        forwards = -np.asarray(height, np.float64)[..., None]
        spread = 1 + forwards / np.asarray(self.distance)[..., None, None]
        across = (np.asarray(points) - self.principal[..., None, :]) / self.scale[..., None, :]
        across = across * spread - self.offset[..., None, :]
        world: Float64 = across @ self.rotation[..., :2, :] + forwards * self.rotation[..., 2:, :]
        return world

    def to_opencv(self) -> tuple[Float64, Float64, Float64]:
        """K, R and t of a perspective camera."""
        distance, matrix = np.asarray(self.distance)[..., None], np.zeros(self.rotation.shape)
        matrix[..., [0, 1], [0, 1]] = self.scale * distance
        matrix[..., :2, 2], matrix[..., 2, 2] = self.principal, 1
        return matrix, self.rotation, np.concatenate([self.offset, distance], -1)

    def in_world(self, to_given: Float64 | None) -> "Camera":
        """The same camera in another world that is tied to the user's, as this one may be."""
        if self.to_given is None or to_given is None or np.array_equal(self.to_given, to_given):
            return self
        to_own = np.linalg.solve(self.to_given, to_given)
        matrix, rotation, translation = self.to_opencv()
        unit = np.cbrt(np.linalg.det(to_own[:3, :3]))
        moved = (rotation @ to_own[:3, 3] + translation) / unit
        camera = Camera.from_opencv(matrix, rotation @ to_own[:3, :3] / unit, moved)
        return replace(camera, to_given=to_given)

    def resampled(self, zoom: float, corner: ArrayLike = 0) -> "Camera":
        """For the image cropped at `corner`, given in pixel edges, and then enlarged by `zoom`."""
        principal = (self.principal + 0.5 - np.asarray(corner)) * zoom - 0.5
        return replace(self, scale=self.scale * zoom, principal=principal)


def is_one_camera(value: object) -> bool:
    return isinstance(value, Camera) and value.rotation.ndim == 2


def rotation_from_angles(pan: ArrayLike, tilt: ArrayLike, roll: ArrayLike) -> Float64:
    p, t, r = np.radians(
        np.broadcast_arrays(*(np.asarray(a, np.float64) for a in (pan, tilt, roll)))
    )
    right = np.stack([np.cos(p), np.sin(p), 0 * p], -1)
    down = np.stack([np.sin(t) * np.sin(p), -np.sin(t) * np.cos(p), -np.cos(t)], -1)
    forwards = np.stack([-np.cos(t) * np.sin(p), np.cos(t) * np.cos(p), -np.sin(t)], -1)
    return rolled(np.stack([right, down, forwards], -2), r)


def rolled(rotation: Float64, radians: ArrayLike) -> Float64:
    cosine, sine = np.cos(radians)[..., None], np.sin(radians)[..., None]
    right, down, forwards = np.moveaxis(rotation, -2, 0)
    return np.stack([cosine * right + sine * down, cosine * down - sine * right, forwards], -2)


def angle_between(a: Float64, b: Float64) -> Float64:
    """Degrees between unit vectors; exact near 0, where the arc cosine is not."""
    return 2 * _degrees(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))


def turn_between(a: Float64, b: Float64) -> Float64:
    """Degrees of the rotation that takes one camera's axes to another's."""
    degrees: Float64 = np.degrees(np.arccos(np.clip(((a * b).sum((-2, -1)) - 1) / 2, -1, 1)))
    return degrees


def wrap_degrees(angle: ArrayLike) -> Float64:
    """Into [-180, 180)."""
    return (np.asarray(angle, np.float64) + 180) % 360 - 180


def _degrees(sine: Float64, cosine: Float64) -> Float64:
    """Rounded, so that a pan of 0 never comes back as 359.999..."""
    angle: Float64 = np.round(np.arctan2(sine, cosine) * (180 / math.pi), 10) + 0.0
    return angle
