"""A COLMAP sparse model, binary or text, through pycolmap."""

from pathlib import Path
from typing import Any

from jetview.capture.capture import check_view_count
from jetview.errors import InputError, first_line, optional_import
from jetview.geometry.distortion import BrownConrady, Distortion, FieldOfView
from jetview.pictures.files import picture_shape
from jetview.pictures.frames import FileFrame
from jetview.views.layouts.calibrated import Shot, calibrated_layout, matrix_for_copy
from jetview.views.layouts.common import Layout, natural_order

FILE_STEMS = ("cameras", "images", "points3D")
_POLYNOMIAL_MODELS = (
    "SIMPLE_PINHOLE",
    "PINHOLE",
    "SIMPLE_RADIAL",
    "RADIAL",
    "OPENCV",
    "FULL_OPENCV",
)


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
    shots = []
    for image in images:
        # COLMAP's poses refer to the pixels as stored, whatever EXIF says.
        frame = FileFrame(str(folder / image.name), masks.get(image.name), upright=False)
        camera, shape = scene.cameras[image.camera_id], picture_shape(frame.name, upright=False)
        try:
            distortion = _distortion(camera)
            matrix = matrix_for_copy(
                camera.calibration_matrix(), (camera.width, camera.height), shape
            )
        except ValueError as error:
            raise InputError(f"{model}, {image.name}: {error}") from None
        shots.append(Shot(frame, shape, matrix, distortion, image.cam_from_world().matrix()))
    return calibrated_layout("COLMAP", model, shots)


def _distortion(camera: Any) -> Distortion:
    kind, extra = camera.model.name, camera.params[camera.extra_params_idxs()].tolist()
    if kind == "FOV":
        return FieldOfView(*extra)
    if kind not in _POLYNOMIAL_MODELS:
        raise ValueError(f"its camera is {kind}; undistort the pictures first")
    k1, k2, p1, p2, k3, *rational = extra + [0.0] * (8 - len(extra))
    return BrownConrady((k1, k2, k3), (p1, p2), tuple(rational))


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
