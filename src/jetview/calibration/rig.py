"""Brings calibrated cameras into jetview's world: the object at the origin, turning about z."""

from dataclasses import replace

import numpy as np

from jetview.arrays import Float64
from jetview.geometry.camera import Camera

_Z = np.array([0.0, 0.0, 1.0])
_ALONG_Z = np.cos(np.radians(3))
_SAME_RING = np.radians(1.5)


def normalise_rig(matrices: Float64, rotations: Float64, translations: Float64) -> Camera:
    """From K, R and t (world to camera) in a world of any origin, up and unit.

    A world whose z is already the turning axis keeps its pans; otherwise the first view gets pan 0.
    One world unit becomes one pixel at the object.
    """
    if not all(np.isfinite(a).all() for a in (matrices, rotations, translations)):
        raise ValueError("a camera holds a value that is not a finite number")
    left, stretch, right = np.linalg.svd(rotations)
    if (np.linalg.det(rotations) <= 0).any() or (stretch[:, 0] > 1.01 * stretch[:, 2]).any():
        raise ValueError("a camera's rotation is mirrored or sheared")
    positions = -np.linalg.solve(rotations, translations[..., None])[..., 0]
    rotations = left @ right
    origin = _meeting_point(positions, rotations[:, 2])
    positions = positions - origin
    translations = -(rotations @ positions[..., None])[..., 0]
    if not (translations[:, 2] > 0).all():
        raise ValueError("the cameras do not all look towards one object")
    towards = positions / np.linalg.norm(positions, axis=1, keepdims=True)
    axes = _world_axes(_turning_axis(rotations, towards), towards)
    unit = np.median(matrices[..., 0, 0] / translations[:, 2])
    to_given = np.vstack([np.column_stack([axes.T / unit, origin]), [0, 0, 0, 1]])
    cameras = Camera.from_opencv(matrices, rotations @ axes.T, translations * unit)
    return replace(cameras, to_given=to_given)


def around_the_object(cameras: Camera, shape: tuple[int, int]) -> Camera:
    """As they are, unless their world's origin is out of the pictures."""
    origins = cameras.centre / shape[::-1]
    is_seen = (cameras.distance > 0).all() and np.median(np.abs(origins - 0.5).max(1)) < 0.5
    if is_seen or np.isinf(cameras.distance).any():
        return cameras
    return normalise_rig(*cameras.to_opencv())


def _meeting_point(positions: Float64, forwards: Float64) -> Float64:
    across = np.eye(3) - forwards[:, :, None] * forwards[:, None, :]
    if np.linalg.eigvalsh(across.mean(0))[0] < 1e-4:
        raise ValueError("the cameras all look the same way, so they do not surround an object")
    point: Float64 = np.linalg.solve(across.sum(0), (across @ positions[..., None]).sum(0))[:, 0]
    return point


def _turning_axis(rotations: Float64, towards: Float64) -> Float64:
    """The axis about which the cameras fall into the cleanest rings.

    Without rings, it is the direction that the cameras' x axes, or else their y axes, avoid.
    """
    level = [_flattest(rotations[:, axis]) for axis in (0, 1)]
    upright, unsteadiness = min(level, key=lambda pair: pair[1])
    guesses = [level[0][0], level[1][0], _flattest(towards - towards.mean(0))[0]]
    rings = min((_refined(axis, towards) for axis in guesses), key=lambda a: _scatter(a, towards))
    # The world's own z has the benefit of the doubt.
    plain = upright if _scatter(upright, towards) + 0.01 < _scatter(_Z, towards) else _Z
    if _scatter(rings, towards) < 0.6 * _scatter(plain, towards) - 1e-3:
        return _pointing_up(rings, rotations, towards)
    is_tipped = unsteadiness < 0.05 and abs(upright[2]) < np.cos(np.radians(10))
    return _pointing_up(upright if is_tipped else plain, rotations, towards)


def _pointing_up(axis: Float64, rotations: Float64, towards: Float64) -> Float64:
    """Cameras tend to be above the object, and to have its top at the top."""
    tops = -rotations[:, 1].mean(0)
    if abs(axis[2]) > _ALONG_Z and tops[2] > 0.3:  # the world and the pictures agree
        return axis if axis[2] > 0 else -axis
    return axis if (2 * towards.mean(0) + tops) @ axis >= 0 else -axis


def _flattest(vectors: Float64) -> tuple[Float64, float]:
    """The direction in which they extend least, and their mean square along it."""
    values, directions = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    return directions[:, 0], float(values[0])


def _tilts(axis: Float64, towards: Float64) -> Float64:
    tilts: Float64 = np.arcsin(np.clip(towards @ axis, -1, 1))
    return tilts


def _scatter(axis: Float64, towards: Float64) -> float:
    """Small where most views share their tilt with others."""
    return float(np.sqrt(np.diff(np.sort(_tilts(axis, towards)))).mean())


def _refined(axis: Float64, towards: Float64) -> Float64:
    for _ in range(8):
        tilts = _tilts(axis, towards)
        order = np.argsort(tilts)
        rings = np.split(towards[order], np.flatnonzero(np.diff(tilts[order]) > _SAME_RING) + 1)
        within = np.concatenate([ring - ring.mean(0) for ring in rings])
        if np.linalg.matrix_rank(within, tol=1e-6) < 2:
            break
        axis = _flattest(within)[0]
    return axis


def _world_axes(up: Float64, towards: Float64) -> Float64:
    if up[2] > 1 - 1e-9:
        return np.eye(3)
    sideways = np.cross(up, towards)
    usable = sideways[np.argmax(np.linalg.norm(sideways, axis=1) > 0.05)]
    x = np.eye(3)[0] - up[0] * up if up[2] > _ALONG_Z else usable
    x = x / np.linalg.norm(x)
    return np.array([x, np.cross(up, x), up])
