"""The cameras of a turntable, as far as its stated angles leave them open."""

from typing import NamedTuple

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.geometry.camera import Camera, rotation_from_angles

SHARED = 3  # unknowns that all frames share, ahead of three for each frame


class Turntable(NamedTuple):
    """Frame f shows the point X at exp(s_f) * (R_f X)[:2] / (1 + nearness * (R_f X)[2]) + (u_f, v_f)."""

    angles: Float64  # (F, 3): the stated pan, tilt and roll, in degrees
    shared: Float64  # what is added to every tilt and roll, in radians, and the camera's nearness
    frames: Float64  # (F, 3): u, v, s

    @property
    def rotations(self) -> Float64:
        return rotation_from_angles(*(self.angles + np.degrees([0, *self.shared[:2]])).T)

    @property
    def cameras(self) -> Camera:
        count, nearness = len(self.frames), self.shared[2]
        distance = np.full(count, 1 / nearness if nearness > 1e-5 else np.inf)
        scale = np.exp(self.frames[:, [2, 2]])
        return Camera(
            self.rotations, scale, self.frames[:, :2], np.zeros((count, 2)), distance, fitted=True
        )

    def moved(self, step: Float64) -> "Turntable":
        return Turntable(
            self.angles, self.shared + step[:SHARED], self.frames + step[SHARED:].reshape(-1, 3)
        )

    def mirrored(self) -> "Turntable":
        """Turning the other way, with depths reversed: the pictures' points move just the same."""
        return Turntable(self.angles * [-1, -1, 1], self.shared * [-1, 1, -1], self.frames)


class Equations:
    """The normal equations of one Gauss-Newton step."""

    def __init__(self, frames: int) -> None:
        size = SHARED + 3 * frames
        self.hessian, self.gradient = np.zeros((size, size)), np.zeros(size)


def unknowns_of(frames: Indices) -> Indices:
    """(..., L) frames -> (..., SHARED + 3 L) places in the equations."""
    own = (SHARED + 3 * frames[..., None] + np.arange(3)).reshape(*frames.shape[:-1], -1)
    return np.concatenate([np.broadcast_to(np.arange(SHARED), (*own.shape[:-1], SHARED)), own], -1)
