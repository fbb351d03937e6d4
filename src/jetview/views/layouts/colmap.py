"""A COLMAP sparse model, binary or text, through pycolmap."""

from pathlib import Path
from typing import Any

import numpy as np

from jetview.arrays import Float64
from jetview.errors import InputError, first_line, optional_import
from jetview.pictures.files import picture_shape
from jetview.pictures.frames import FileFrame
from jetview.views.capture import check_view_count
from jetview.views.layouts.common import Layout, calibrated, natural_order

FILE_STEMS = ("cameras", "images", "points3D")
_WIDE_LENSES = ("FISHEYE", "EQUIRECTANGULAR", "EUCM")


def is_model(folder: Path) -> bool:
    return any(
        (folder / f"cameras.{kind}").exists() and (folder / f"images.{kind}").exists()
        for kind in ("bin", "txt")
    )


def find_model(folder: Path) -> Path | None:
    for place in (folder, folder / "sparse", folder / "colmap" / "sparse"):
        if is_model(place):
            return place
        if place != folder and (models := sorted(p for p in place.glob("*") if is_model(p))):
            if len(models) > 1:
                raise InputError(
                    f"{place} holds {len(models)} COLMAP models; name one, such as {models[0]}"
                )
            return models[0]
    return None


def read_colmap(model: Path) -> Layout:
    pycolmap = optional_import("pycolmap", "colmap", "reading a COLMAP model")
    try:
        scene = pycolmap.Reconstruction(str(model))
    except (ValueError, RuntimeError, IndexError, MemoryError) as error:
        raise InputError(f"{model} is not a readable COLMAP model: {first_line(error)}") from None
    images = sorted(
        (i for i in scene.images.values() if i.has_pose), key=lambda i: natural_order(i.name)
    )
    check_view_count(len(images), model)
    folder = _picture_folder(model, images[0].name)
    masks = _masks(folder, [image.name for image in images])
    # COLMAP's poses refer to the pixels as stored, whatever EXIF says.
    frames = [FileFrame(str(folder / i.name), masks.get(i.name), upright=False) for i in images]
    shape = picture_shape(frames[0].name, upright=False)
    matrices = np.array([_intrinsics(model, scene.cameras[i.camera_id], shape) for i in images])
    poses = np.array([image.cam_from_world().matrix() for image in images])
    return Layout("COLMAP", frames, calibrated(model, matrices, poses[..., :3], poses[..., 3]))


def _intrinsics(model: Path, lens: Any, shape: tuple[int, int]) -> Float64:
    """COLMAP puts pixel centres at halves, and may state the lens for a larger copy."""
    if any(word in lens.model.name for word in _WIDE_LENSES):
        raise InputError(f"{model} has a {lens.model.name} camera; undistort the pictures first")
    zoom_x, zoom_y = shape[1] / max(lens.width, 1), shape[0] / max(lens.height, 1)
    if abs(zoom_x / zoom_y - 1) > 0.03:
        raise InputError(
            f"{model} has a camera of {lens.width} x {lens.height} pixels, "
            f"but the pictures are {shape[1]} x {shape[0]}"
        )
    matrix: Float64 = lens.calibration_matrix() * [[zoom_x], [zoom_y], [1]]
    matrix[:2, 2] -= 0.5
    return matrix


def _masks(pictures: Path, names: list[str]) -> dict[str, str]:
    """The mask of a.jpg is masks/a.jpg.png, or else masks/a.png."""
    folder = (pictures.parent if pictures.name == "images" else pictures) / "masks"
    return {
        name: str(mask)
        for name in names
        for mask in ((folder / name).with_suffix(".png"), folder / f"{name}.png")
        if mask.exists()
    }


def _picture_folder(model: Path, name: str) -> Path:
    roots = [model.resolve(), *model.resolve().parents[:3]]
    for folder in (place for root in roots for place in (root / "images", root)):
        if (folder / name).exists():
            return folder
    raise InputError(f"{name}, which {model} lists, is in no images folder beside or above it")
