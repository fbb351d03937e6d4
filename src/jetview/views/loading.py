"""`load_views`: recognises how a capture is stored and checks it."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jetview import arguments as check
from jetview.arrays import Array, ArrayLike
from jetview.capture.capture import check_view_count
from jetview.errors import InputError
from jetview.geometry.camera import rotation_from_angles, turn_between
from jetview.pictures.files import picture_shape
from jetview.pictures.frames import FileFrame, Frame
from jetview.views.layouts import colmap, named, table, video
from jetview.views.layouts.common import Layout, common_shape, pictures_among, visible_names
from jetview.views.layouts.middlebury import read_middlebury
from jetview.views.layouts.nerf import read_nerf
from jetview.views.layouts.numbered import read_numbered
from jetview.views.viewset import ViewSet

_WORKBOOK = re.compile(r"views(\.csv)?\.(xlsx?|xlsm|ods|numbers)", re.IGNORECASE)
_MOST_STRAY_PICTURES = 2
_SAME_POSE = 0.01  # degrees
_CALIBRATED = {"nerf": read_nerf, "middlebury": read_middlebury, "colmap": colmap.read_colmap}


def load_views(
    path: str | os.PathLike[str] | Any,
    object: str | int | None = None,
    tilts: Sequence[float] | float | None = None,
    degrees: float | None = None,
    masks: bool | Sequence[ArrayLike] | Array = True,
    **angles: Any,
) -> ViewSet:
    """The views in a folder, a listing (CSV, Middlebury, NeRF), a COLMAP model or a video.

    `object` chooses among several. For numbered pictures and videos, `tilts` gives each row's tilt
    and `degrees` the turn from the first picture to the last, if it is not one full ring.
    `masks=False` ignores mask files.

    Pictures in memory take the arguments of `ViewSet.from_arrays`.
    """
    if not isinstance(path, str | os.PathLike):
        if any(option is not None for option in (object, tilts, degrees)):
            raise TypeError("pictures in memory take pan and tilt, not object, tilts or degrees")
        return ViewSet.from_arrays(path, masks=None if isinstance(masks, bool) else masks, **angles)
    if not isinstance(masks, bool):
        angles["masks"] = masks
    if angles:
        raise TypeError(f"{', '.join(angles)} can only be given with pictures in memory")
    if degrees is not None and not check.number_within(degrees, "degrees", -36000, 36000):
        raise ValueError("degrees must not be 0")
    source = Path(path).expanduser().absolute()  # pictures are read later, perhaps from elsewhere
    if not source.exists():
        raise InputError(f"{path} does not exist")
    kind, listing = _recognise(source)
    rows = None if tilts is None else np.ravel(tilts).tolist()
    layout = _read(kind, listing, object, rows, degrees, bool(masks))
    check_view_count(len(layout.frames), source)
    _refuse_one_file_at_two_poses(layout, listing)
    frames = layout.frames if masks else [_without_masks(frame) for frame in layout.frames]
    files = [frame for frame in frames if isinstance(frame, FileFrame)]
    # Every header is read now, so that a long job does not fail at its last file.
    shape = layout.shape or common_shape(
        [file.name for file in files], [picture_shape(file.name, file.upright) for file in files]
    )
    for file in files:
        _check_masks(file, shape)
    others = [str(listing), *layout.unused]
    if frames is not layout.frames:
        others += [name for frame in layout.frames for name in _masks_of(frame)]
    if kind in ("named", "numbered"):
        others += [str(listing / name) for name in pictures_among(visible_names(listing))]
    return ViewSet(frames, shape, layout.stated, str(source), layout.name, others)


def object_names(path: Path) -> list[str]:
    """The objects that one folder or table names; empty if it does not name any."""
    if not path.is_dir():
        return table.object_names(path) if _kind(path) == "table" else []
    names = visible_names(path)
    listing = _listing_in(path, names)
    return object_names(listing) if listing else named.object_names(pictures_among(names))


def is_capture(path: Path) -> bool:
    if not path.is_dir():
        return _kind(path) == "video"
    names = visible_names(path)
    return bool(
        pictures_among(names)
        or _listings(path, names)
        or colmap.find_model(path)
        or "images" in names
    )


def is_one_capture(folder: Path) -> bool:
    """A few pictures that lie beside captures or models, such as previews, do not make it one."""
    if not is_capture(folder):
        return False
    names = visible_names(folder)
    loose, beside_models = pictures_among(names), any(n.lower().endswith(".jv") for n in names)
    counted = sum(any(map(str.isdigit, Path(name).stem)) for name in loose)
    if not loose or (counted if beside_models else len(loose)) > _MOST_STRAY_PICTURES:
        return True
    try:
        views = load_views(folder)
    except InputError:
        return False
    return views.layout != "numbered folder" or not (
        beside_models or any(map(is_capture, map(folder.joinpath, names)))
    )


def name_of(capture: Path) -> str:
    """The object's, where the capture does not state one."""
    if not os.path.isfile(capture):  # noqa: PTH113 - Path.is_file raises for some unusable names
        return capture.name
    describes_folder = capture.name.lower().split(".")[0] in (
        "views",
        "transforms",
        *colmap.FILE_STEMS,
    )
    return capture.parent.name if describes_folder else capture.stem


def _kind(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix == ".txt":
        return (
            "table" if _is_named_views(path.name) or table.describes_views(path) else "middlebury"
        )
    kinds = {".csv": "table", ".tsv": "table", ".json": "nerf"}
    return "video" if suffix in video.SUFFIXES else kinds.get(suffix)


def _is_named_views(name: str) -> bool:
    """Also views.csv.csv, which a hidden extension makes of it."""
    return name.lower().startswith("views.") and name.lower().endswith(table.SUFFIXES)


def _listings(folder: Path, names: list[str]) -> list[str]:
    """The files that could describe a folder, of the most explicit kind that it has."""
    texts = sorted(name for name in names if name.lower().endswith((*table.SUFFIXES, ".json")))
    for describes in (
        lambda name: name.lower() in ("views.csv", "views.tsv"),
        _is_named_views,
        lambda name: name.lower() == "transforms.json",
        lambda name: re.fullmatch(r".*_par\.txt|transforms.*\.json", name.lower()),
    ):
        if found := list(filter(describes, texts)):
            return found
    tables = (name for name in texts if name.lower().endswith(table.SUFFIXES))
    found = [name for name in tables if table.describes_views(folder / name)]
    return [] if found and colmap.find_model(folder) else found


def _listing_in(folder: Path, names: list[str]) -> Path | None:
    found = _listings(folder, names)
    if not found and (workbook := next(filter(_WORKBOOK.fullmatch, names), None)):
        raise InputError(f"{folder / workbook} is a workbook; save it as views.csv")
    if len(found) > 1:
        raise InputError(f"{folder} holds {' and '.join(found)}; name the one to use")
    return folder / found[0] if found else None


def _read(
    kind: str,
    source: Path,
    wanted: str | int | None,
    tilts: list[float] | None,
    degrees: float | None,
    masks: bool,
) -> Layout:
    if kind == "table":
        layout = table.read_table(source, wanted)
    elif kind == "named":
        layout = named.read_named(source, pictures_among(visible_names(source)), wanted)
    elif wanted is not None:
        raise InputError(f"{source} holds one unnamed object, so {wanted!r} cannot be chosen")
    elif kind == "numbered":
        return read_numbered(source, tilts, degrees, masks)
    elif kind == "video":
        return video.read_video(source, tilts, degrees)
    else:
        layout = _CALIBRATED[kind](source)
    if tilts is not None or degrees is not None:
        raise InputError(
            f"{source} states its own angles ({layout.name}), so tilts and degrees do not apply"
        )
    return layout


def _recognise(path: Path) -> tuple[str, Path]:
    """The kind of layout, and the file or folder that its reader starts from."""
    if not path.is_dir():
        if path.stem in colmap.FILE_STEMS and colmap.is_model(path.parent):
            return "colmap", path.parent
        if kind := _kind(path):
            return kind, path
        raise InputError(f"{path} is not a folder, a table of views, a camera file or a video")
    names = visible_names(path)
    if listing := _listing_in(path, names):
        return _recognise(listing)
    if model := colmap.find_model(path):
        return "colmap", model
    if pictures := pictures_among(names):
        return "named" if named.object_names(pictures) else "numbered", path
    inner = [
        name for name in names if Path(name).suffix.lower() in video.SUFFIXES or name == "images"
    ]
    if not inner:
        raise InputError(f"{path} holds no pictures")
    if len(inner) > 1:
        raise InputError(f"{path} holds {len(inner)} captures, such as {min(inner)}; name one")
    return _recognise(path / inner[0])


def _refuse_one_file_at_two_poses(layout: Layout, listing: Path) -> None:
    stated, first_use = layout.stated, dict[str, int]()
    for view, frame in enumerate(layout.frames):
        if (first := first_use.setdefault(frame.name, view)) != view:
            pair = [first, view]
            tilts = 0 if stated.tilt is None else stated.tilt[pair]
            if turn_between(*rotation_from_angles(stated.pan[pair], tilts, 0)) > _SAME_POSE:
                raise InputError(f"{listing} lists {frame.name} at more than one pose")


def _masks_of(frame: Frame) -> list[str]:
    return (
        [name for name in (frame.mask, frame.usable) if name]
        if isinstance(frame, FileFrame)
        else []
    )


def _without_masks(frame: Frame) -> Frame:
    return replace(frame, mask=None, usable=None) if isinstance(frame, FileFrame) else frame


def _check_masks(file: FileFrame, shape: tuple[int, int]) -> None:
    for mask in _masks_of(file):
        own = picture_shape(file.name, file.upright) if file.rectification else shape
        if (found := picture_shape(mask, file.upright)) != own:
            raise InputError(
                f"{mask} is {found[1]} x {found[0]} pixels, but its picture is {own[1]} x {own[0]}"
            )
