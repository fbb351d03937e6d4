"""A view cropped to its object, and cameras in the form that the native kernels take."""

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


def screen_matrix(camera: Camera) -> Float64:
    """(4, 4): from the world to x, y and a depth that is linear across the picture."""
    matrix = np.zeros((4, 4))
    matrix[[0, 1, 3]], matrix[2, :3] = camera.projection, camera.rotation[2]
    return matrix


def lens_of(camera: Camera) -> Float32:
    """(3, 4, 4): the screen matrix, its inverse, and the camera's axes and direction."""
    lens = np.zeros((3, 4, 4), np.float32)
    lens[0] = matrix = screen_matrix(camera)
    lens[1], lens[2, :3, :3], lens[2, 3, :3] = np.linalg.inv(matrix), camera.rotation, camera.towards
    return lens


def transformed(matrix: Float64, points: Float64) -> Float64:
    image = points @ matrix[:, :3].T + matrix[:, 3]
    return image[:, :3] / image[:, 3:]
