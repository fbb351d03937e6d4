"""Cameras in the form that the native kernels take."""

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.geometry.camera import Camera


def screen_matrix(camera: Camera) -> Float64:
    """(4, 4): from the world to x, y and a depth that is linear across the picture."""
    matrix = np.zeros((4, 4))
    matrix[[0, 1, 3]], matrix[2, :3] = camera.projection, camera.rotation[2]
    return matrix


def screen_of(camera: Camera) -> Float32:
    """(3, 4, 4): the screen matrix, its inverse, and the camera's axes and direction."""
    lens = np.zeros((3, 4, 4), np.float32)
    lens[0] = matrix = screen_matrix(camera)
    lens[1], lens[2, :3, :3], lens[2, 3, :3] = (
        np.linalg.inv(matrix),
        camera.rotation,
        camera.towards,
    )
    return lens


def standing_matrix(source: Camera, target: Camera) -> Float64:
    """(4, 4): where one camera's pixels are in the other's if they do not turn with the object."""
    roll = np.radians(target.roll - source.roll)
    zoom = target.scale / source.scale
    if np.isfinite(source.distance) and np.isfinite(target.distance):
        zoom = zoom * target.distance / source.distance
    matrix = np.eye(4)
    matrix[:2, :2] = zoom[:, None] * [[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]]
    matrix[:2, 3] = target.principal - matrix[:2, :2] @ source.principal
    return matrix


def transformed(matrix: Float64, points: Float64) -> Float64:
    image = points @ matrix[:, :3].T + matrix[:, 3]
    return image[:, :3] / image[:, 3:]
