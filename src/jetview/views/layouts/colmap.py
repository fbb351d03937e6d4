"""A COLMAP sparse model, binary or text, through pycolmap."""

from pathlib import Path

import numpy as np

from jetview.errors import InputError, first_line, optional_import
from jetview.pictures.files import picture_shape
from jetview.pictures.frames import FileFrame
from jetview.views.capture import check_view_count
from jetview.views.layouts.common import Layout, calibrated, natural_order


def find_model(folder: Path) -> Path | None:
    def is_model(place: Path) -> bool:
        return any(
            (place / f"cameras.{kind}").exists() and (place / f"images.{kind}").exists()
            for kind in ("bin", "txt")
        )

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
    masks = folder.parent / "masks" if folder.name.startswith("images") else folder / "masks"
    # COLMAP's poses refer to the pixels as stored, whatever EXIF says.
    frames = [
        FileFrame(
            str(folder / i.name),
            str(mask) if (mask := masks / f"{i.name}.png").exists() else None,
            upright=False,
        )
        for i in images
    ]
    height, width = picture_shape(frames[0].name, upright=False)
    matrices = []
    for image in images:
        lens = scene.cameras[image.camera_id]
        if (
            "FISHEYE" in lens.model.name
            or abs(width * lens.height / (height * lens.width) - 1) > 0.03
        ):
            raise InputError(
                f"{model}: the {lens.width} x {lens.height} {lens.model.name} camera of {image.name} "
                f"is not a plain lens for pictures of {width} x {height}"
            )
        matrices.append(
            lens.calibration_matrix() * [[width / lens.width], [height / lens.height], [1]]
        )
        matrices[-1][:2, 2] -= 0.5  # COLMAP's pixel centres are at halves
    poses = np.array([image.cam_from_world().matrix() for image in images])
    return Layout(
        "COLMAP", frames, calibrated(model, np.array(matrices), poses[..., :3], poses[..., 3])
    )


def _picture_folder(model: Path, name: str) -> Path:
    roots = [model.resolve(), *model.resolve().parents[:3]]
    for folder in (place for root in roots for place in (root / "images", root)):
        if (folder / name).exists():
            return folder
    raise InputError(f"{name}, which {model} lists, is in no images folder beside or above it")
