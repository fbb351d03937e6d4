"""A pose in the user's own angles, and how such angles map to cameras."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jetview.arrays import ArrayLike, Float64
from jetview.geometry.camera import Camera, rotation_from_angles


class Pose(NamedTuple):
    pan: float
    tilt: float


@dataclass(frozen=True)
class AngleMap:
    """The user's pans may run against the cameras' own, and their tilts be off by a constant."""

    backwards: bool = False
    tilt_offset: float = 0.0

    def camera_pan(self, pan: ArrayLike) -> Float64:
        """It is its own inverse."""
        return np.asarray(pan, np.float64) * (-1 if self.backwards else 1) % 360

    def rotation(self, pose: Pose, roll: float) -> Float64:
        return rotation_from_angles(self.camera_pan(pose.pan), pose.tilt + self.tilt_offset, roll)

    def pose_of(self, camera: Camera) -> Pose:
        tilt = np.clip(camera.tilt - self.tilt_offset, -90, 90)
        return Pose(float(self.camera_pan(camera.pan)), float(tilt))

    def turned(self, pose: Pose, camera_pan: float, tilt: float) -> Pose:
        """After the camera's own angles have grown by these degrees."""
        pan = self.camera_pan(self.camera_pan(pose.pan) + camera_pan)
        return Pose(float(pan), float(pose.tilt + tilt))
