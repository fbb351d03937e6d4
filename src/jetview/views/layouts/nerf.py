"""transforms*.json of NeRF, nerfstudio and instant-ngp: camera to world, y up, looking along -z."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jetview.arrays import Float64
from jetview.capture.capture import check_view_count
from jetview.errors import InputError
from jetview.geometry.distortion import BrownConrady
from jetview.pictures.files import SUFFIXES, picture_shape
from jetview.pictures.frames import FileFrame
from jetview.views.layouts.calibrated import Shot, calibrated_layout, matrix_for_copy
from jetview.views.layouts.common import Layout, beside, common_shape, read_text

_LENS_MODELS = ("OPENCV", "FULL_OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL")
# The keys with which instant-ngp declares a camera that is no pinhole.
_OTHER_PROJECTIONS = ("is_fisheye", "latlong", "equirectangular", "orthographic", "ftheta_p1")


def read_nerf(path: Path) -> Layout:
    try:
        scene = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(scene, dict) or not isinstance(scene.get("frames"), list):
        raise InputError(f"{path} has no list of frames")
    check_view_count(len(scene["frames"]), path)
    shots = []
    for number, own in enumerate(scene["frames"]):
        try:
            shots.append(_shot(path, scene | own))
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"{path}: frame {number} has no {error.args[0]}") from None
        except (TypeError, ValueError, AttributeError, IndexError, ZeroDivisionError) as error:
            raise InputError(f"{path}: frame {number} is malformed: {error}") from None
    if not all("w" in own for own in scene["frames"]):
        common_shape([shot.frame.name for shot in shots], [shot.shape for shot in shots])
    if len({shot.frame.mask for shot in shots}) == 1:  # no outline is the same from every side
        shots = [s._replace(frame=replace(s.frame, mask=None, usable=s.frame.mask)) for s in shots]
    return calibrated_layout("NeRF", path, shots)


def _shot(listing: Path, values: dict[str, Any]) -> Shot:
    mask = beside(listing, values["mask_path"]) if values.get("mask_path") else None
    frame = FileFrame(_picture(listing, values["file_path"]), mask, upright=False)
    shape = picture_shape(frame.name, upright=False)
    to_world = np.array(values["transform_matrix"], np.float64).reshape(-1, 4)[[0, 1, 2]]
    rotation = (to_world[:, :3] * [1, -1, -1]).T
    # NeRF's own scenes scale the camera's axes slightly, and some exporters scale them freely.
    rotation /= np.maximum(np.linalg.norm(rotation, axis=1, keepdims=True), 1e-30)
    pose = np.column_stack([rotation, -rotation @ to_world[:, 3]])
    distortion = _distortion(values)
    return Shot(frame, shape, _matrix(values, shape), distortion, pose)


def _picture(listing: Path, stated: str) -> str:
    name = beside(listing, stated)
    if Path(name).suffix.lower() in SUFFIXES:
        return name
    endings = (".png", ".jpg", ".jpeg", ".PNG", ".JPG", ".webp")
    return next(
        (name + ending for ending in endings if Path(name + ending).exists()), name + ".png"
    )


def _distortion(values: dict[str, Any]) -> BrownConrady:
    model = (values.get("camera_model") or "OPENCV").strip().upper()
    if model not in _LENS_MODELS:
        raise ValueError(f"the camera model {model} is not supported; undistort the pictures first")
    if other := [key for key in _OTHER_PROJECTIONS if values.get(key)]:
        raise ValueError(f"cameras with {other[0]} are not supported; undistort the pictures first")
    names = ("k1", "k2", "k3", "k4", "p1", "p2")
    values = dict(zip(names, values.get("distortion_params") or (), strict=False)) | values
    k1, k2, k3, k4, p1, p2, k5, k6 = numbers = [
        float(values.get(n) or 0) for n in (*names, "k5", "k6")
    ]
    if not np.isfinite(numbers).all():
        raise ValueError("its distortion is not a finite number")
    if model == "FULL_OPENCV":
        return BrownConrady((k1, k2, k3), (p1, p2), (k4, k5, k6))
    return BrownConrady((k1, k2, k3, k4), (p1, p2))


def _matrix(values: dict[str, Any], shape: tuple[int, int]) -> Float64:
    width, height = float(values.get("w") or shape[1]), float(values.get("h") or shape[0])
    fx, fy = _focal_length(values, "x", width), _focal_length(values, "y", height)
    if fx is fy is None:
        raise KeyError("fl_x or camera_angle_x")
    cx, cy = float(values.get("cx", width / 2)), float(values.get("cy", height / 2))
    matrix = np.array([[fy if fx is None else fx, 0, cx], [0, fy or fx, cy], [0, 0, 1]])
    return matrix_for_copy(matrix, (width, height), shape)


def _focal_length(values: dict[str, Any], axis: str, size: float) -> float | None:
    if values.get(f"fl_{axis}") is not None:
        return float(values[f"fl_{axis}"])
    fields_of_view = (f"camera_angle_{axis}", "radians", math.pi), (f"{axis}_fov", "degrees", 180)
    for key, unit, half_turn in fields_of_view:
        if values.get(key) is not None:
            if not 0 < (angle := float(values[key])) < half_turn:
                raise ValueError(f"{key} is {angle:g}, which is not a field of view in {unit}")
            return size / 2 / math.tan(angle / half_turn * math.pi / 2)
    return None
