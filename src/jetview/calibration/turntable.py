"""The cameras of a turntable, as a row of unknowns for each frame."""

from enum import IntEnum

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.geometry.camera import Camera, rotation_from_angles


class Unknown(IntEnum):
    """Angles are in radians, and lengths in pixels of the tracked window."""

    PAN = 0
    TILT = 1
    ROLL = 2
    NEARNESS = 3  # the inverse of the distance; negative for the mirror image in depth
    OFF_AXIS = 4  # how far the axis passes beside the camera's own
    SHIFT_X = 5  # where the principal point is
    SHIFT_Y = 6
    LOG_SCALE = 7


UNKNOWNS = len(Unknown)
# Steps for derivatives, which move the picture by about a ten-thousandth of a pixel.
NUDGES = np.array([1e-6, 1e-6, 1e-6, 1e-8, 1e-4, 1e-4, 1e-4, 1e-6])
_ORTHOGRAPHIC = 1e-9


def cameras_of(rows: Float64) -> Camera:
    """(..., UNKNOWNS) -> cameras (...)."""
    pan, tilt, roll, nearness, off_axis, x, y, log_scale = np.moveaxis(rows, -1, 0)
    return Camera(
        rotation_from_angles(*np.degrees([pan, tilt, roll])),
        np.exp(np.stack([log_scale, log_scale], -1)),
        np.stack([x, y], -1),
        off_axis[..., None] * np.stack([np.cos(roll), -np.sin(roll)], -1),
        1 / np.where(nearness == 0, _ORTHOGRAPHIC, nearness),
    )


def with_nudges(rows: Float64) -> Camera:
    """Cameras (frames, 1 + UNKNOWNS): as they are, and then with each unknown nudged."""
    return cameras_of(rows[:, None] + np.vstack([np.zeros(UNKNOWNS), np.diag(NUDGES)]))


def mirrored(rows: Float64) -> Float64:
    """Turning the other way, with depths reversed: the pictures stay just the same."""
    return rows * [-1, -1, 1, -1, 1, 1, 1, 1]


def upended(rows: Float64) -> Float64:
    """The same cameras in a world whose axis points the other way."""
    turned: Float64 = rows * [-1, -1, 1, 1, -1, 1, 1, 1]
    turned[:, Unknown.ROLL] -= np.pi * np.sign(rows[:, Unknown.ROLL].mean())
    return turned


class NormalEquations:
    """Of one Gauss-Newton step, over the unknowns of every frame."""

    def __init__(self, frames: int) -> None:
        self.hessian = np.zeros((frames * UNKNOWNS, frames * UNKNOWNS))
        self.gradient = np.zeros((frames, UNKNOWNS))

    def add(self, frames: Indices, hessians: Float64, gradients: Float64) -> None:
        """For groups of (G, L) frames: (G, L * UNKNOWNS, L * UNKNOWNS) and (G, L * UNKNOWNS)."""
        own = (frames[..., None] * UNKNOWNS + np.arange(UNKNOWNS)).reshape(len(frames), -1)
        cells = own[:, :, None] * len(self.hessian) + own[:, None, :]
        np.add.at(self.hessian.ravel(), cells.ravel(), hessians.ravel())
        np.add.at(self.gradient.ravel(), own.ravel(), gradients.ravel())
