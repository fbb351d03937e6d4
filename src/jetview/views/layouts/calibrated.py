"""What the layouts with known cameras share: pinhole pictures of one size, in jetview's world."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float64
from jetview.calibration.rig import normalise_rig
from jetview.calibration.stated import Stated
from jetview.errors import InputError
from jetview.geometry.distortion import Distortion
from jetview.pictures.frames import FileFrame, Rectification
from jetview.views.layouts.common import Layout

_SAME_ASPECT = 0.03  # reduced copies round their sides
_NO_SKEW = 1e-4  # of the focal length


class Shot(NamedTuple):
    frame: FileFrame
    shape: tuple[int, int]  # of its picture
    matrix: Float64  # K, with pixel centres at integers
    distortion: Distortion | None
    pose: Float64  # (3, 4): R and t, from the world to the camera


def matrix_for_copy(matrix: Float64, size: Sequence[float], shape: tuple[int, int]) -> Float64:
    """K for a picture of `shape`, from K for a (width, height) with pixel centres at halves."""
    zoom_x, zoom_y = shape[1] / max(size[0], 1), shape[0] / max(size[1], 1)
    if abs(zoom_x / zoom_y - 1) > _SAME_ASPECT:
        raise ValueError(
            f"its camera has {size[0]:g} x {size[1]:g} pixels, "
            f"but the picture is {shape[1]} x {shape[0]}"
        )
    own: Float64 = matrix * [[zoom_x], [zoom_y], [1]]
    own[:2, 2] -= 0.5
    return own


def calibrated_layout(name: str, source: Path, shots: Sequence[Shot]) -> Layout:
    """Distortion and skew are removed, and smaller pictures are centred in the largest size."""
    if len(shots) < 2:
        raise InputError(f"{source} has too few views: {len(shots)}")
    matrices, poses = np.array([s.matrix for s in shots]), np.array([s.pose for s in shots])
    if not (matrices[:, [0, 1], [0, 1]] > 0).all():
        raise InputError(f"{source}: a focal length is not positive")
    shapes = np.array([shot.shape for shot in shots])
    height, width = shapes.max(0).tolist()
    matrices[:, :2, 2] += ((height, width) - shapes)[:, ::-1] // 2
    matrices[:, 0, 1] = 0
    try:
        stated = Stated.from_cameras(normalise_rig(matrices, poses[..., :3], poses[..., 3]))
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    frames = [_rectified(*pair, (height, width)) for pair in zip(shots, matrices, strict=True)]
    return Layout(name, frames, stated, (height, width))


def _rectified(shot: Shot, pinhole: Float64, shape: tuple[int, int]) -> FileFrame:
    is_skewed = abs(shot.matrix[0, 1]) > _NO_SKEW * shot.matrix[0, 0]
    if not (shot.distortion or is_skewed or shot.shape != shape):
        return shot.frame
    rectification = Rectification(shot.matrix, shot.distortion, pinhole, shape)
    return replace(shot.frame, rectification=rectification)
