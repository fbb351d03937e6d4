"""transforms*.json of NeRF and nerfstudio: camera to world, x right, y up, looking along -z."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from jetview.arrays import Float64
from jetview.errors import InputError
from jetview.pictures.files import SUFFIXES, picture_shape
from jetview.pictures.frames import FileFrame
from jetview.views.capture import check_view_count
from jetview.views.layouts.common import Layout, beside, calibrated, read_text

_LENS_MODELS = ("OPENCV", "FULL_OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL")


def read_nerf(path: Path) -> Layout:
    try:
        scene = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(scene, dict) or not isinstance(scene.get("frames"), list):
        raise InputError(f"{path} has no list of frames")
    check_view_count(len(scene["frames"]), path)
    frames, matrices, poses = [], [], []
    for number, own in enumerate(scene["frames"]):
        try:
            mask = beside(path, own["mask_path"]) if own.get("mask_path") else None
            frames.append(FileFrame(_picture(path, own["file_path"]), mask, upright=False))
            if not number:
                shape = picture_shape(frames[0].name, upright=False)
            matrices.append(_intrinsics(scene | own, shape))
            poses.append(np.array(own["transform_matrix"], np.float64).reshape(-1, 4)[[0, 1, 2]])
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"{path}: frame {number} has no {error.args[0]}") from None
        except (TypeError, ValueError, AttributeError, IndexError, ZeroDivisionError) as error:
            raise InputError(f"{path}: frame {number} is malformed: {error}") from None
    to_world = np.array(poses)
    rotations = (to_world[:, :, :3] * [1, -1, -1]).mT
    # NeRF's own scenes scale the camera's axes slightly, and some exporters scale them freely.
    rotations /= np.maximum(np.linalg.norm(rotations, axis=2, keepdims=True), 1e-30)
    translations = -(rotations @ to_world[:, :, 3:])[..., 0]
    return Layout("NeRF", frames, calibrated(path, np.array(matrices), rotations, translations))


def _picture(listing: Path, stated: str) -> str:
    name = beside(listing, stated)
    if Path(name).suffix.lower() in SUFFIXES:
        return name
    endings = (".png", ".jpg", ".jpeg", ".PNG", ".JPG", ".webp")
    return next(
        (name + ending for ending in endings if Path(name + ending).exists()), name + ".png"
    )


def _intrinsics(values: dict[str, Any], shape: tuple[int, int]) -> Float64:
    """The format puts pixel centres at halves, and may state the lens for a larger copy."""
    if (values.get("camera_model") or "OPENCV").strip().upper() not in _LENS_MODELS:
        raise ValueError(f"the camera model {values['camera_model']} is not supported")
    if values.get("is_fisheye"):
        raise ValueError("fisheye lenses are not supported")
    width, height = float(values.get("w") or shape[1]), float(values.get("h") or shape[0])

    def focal(axis: str, size: float) -> float | None:
        if values.get(f"fl_{axis}") is not None:
            return float(values[f"fl_{axis}"])
        if values.get(f"camera_angle_{axis}") is None:
            return None
        if not 0 < (angle := float(values[f"camera_angle_{axis}"])) < math.pi:
            raise ValueError(
                f"camera_angle_{axis} is {angle:g}, which is not a field of view in radians"
            )
        return size / 2 / math.tan(angle / 2)

    if (fx := focal("x", width)) is None:
        raise KeyError("fl_x or camera_angle_x")
    zoom = np.array([[shape[1] / width], [shape[0] / height], [1]])
    if abs(zoom[0, 0] / zoom[1, 0] - 1) > 0.03:
        raise ValueError(
            f"w and h say {width:g} x {height:g}, but the picture is {shape[1]} x {shape[0]}"
        )
    cx, cy = float(values.get("cx", width / 2)), float(values.get("cy", height / 2))
    matrix: Float64 = np.array([[fx, 0, cx], [0, focal("y", height) or fx, cy], [0, 0, 1]]) * zoom
    matrix[:2, 2] -= 0.5
    return matrix
