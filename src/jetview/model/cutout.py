"""A view cropped to its object."""

from typing import NamedTuple

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.geometry.camera import Camera
from jetview.views.capture import Capture

_MARGIN = 4


class Cutout(NamedTuple):
    layers: Float32
    camera: Camera  # for these pixels
    corner: Float64  # in the reduced picture
    factor: int  # by which the picture was reduced


def cut_out(capture: Capture, index: int, camera: Camera, factor: int) -> Cutout:
    layers = capture.layers(index, factor)
    rows, columns = (np.flatnonzero(layers[-1].any(axis))[[0, -1]] for axis in (1, 0))
    top, left = max(rows[0] - _MARGIN, 0), max(columns[0] - _MARGIN, 0)
    cropped = layers[:, top : rows[1] + _MARGIN + 1, left : columns[1] + _MARGIN + 1].copy()
    corner = np.array([left, top], np.float64)
    return Cutout(cropped, camera.resampled(1 / factor, corner * factor), corner, factor)
