"""`load_views`: recognises how a capture is stored and checks it."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jetview.arrays import Array, ArrayLike
from jetview.errors import InputError
from jetview.kernels import arguments as check
from jetview.pictures.files import picture_shape
from jetview.pictures.frames import FileFrame
from jetview.views.capture import check_view_count
from jetview.views.layouts import colmap, named, table, video
from jetview.views.layouts.common import Layout, pictures_among, visible_names
from jetview.views.layouts.middlebury import read_middlebury
from jetview.views.layouts.nerf import read_nerf
from jetview.views.layouts.numbered import read_numbered
from jetview.views.viewset import ViewSet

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
    source = Path(path).expanduser()
    layout = _read(
        source, object, None if tilts is None else np.ravel(tilts).tolist(), degrees, bool(masks)
    )
    check_view_count(len(layout.frames), source)
    if layout.shape:
        return ViewSet(layout.frames, layout.shape, layout.stated, str(source), layout.name)
    files = [
        f if masks else replace(f, mask=None) for f in layout.frames if isinstance(f, FileFrame)
    ]
    return ViewSet(files, _common_shape(files), layout.stated, str(source), layout.name)


def object_names(path: Path) -> list[str]:
    """The objects that one folder or table names; empty if it does not name any."""
    if not path.is_dir():
        return table.object_names(path) if _kind(path.name) == "table" else []
    names = visible_names(path)
    listing = _listing_in(path, names)
    return object_names(listing) if listing else named.object_names(pictures_among(names))


def is_capture(path: Path) -> bool:
    if not path.is_dir():
        return _kind(path.name) == "video"
    names = visible_names(path)
    return bool(
        pictures_among(names) or _listings(names) or colmap.find_model(path) or "images" in names
    )


def _kind(name: str) -> str | None:
    suffix = name[name.rfind(".") :].lower()
    kinds = {".csv": "table", ".tsv": "table", ".json": "nerf", ".txt": "middlebury"}
    return "video" if suffix in video.SUFFIXES else kinds.get(suffix)


def _listings(names: list[str]) -> list[str]:
    """The files that could describe a folder, of the most explicit kind that it has."""
    lowered = {name: name.lower() for name in sorted(names) if _kind(name)}
    for describes in (
        lambda name: name in ("views.csv", "views.tsv"),
        lambda name: name == "transforms.json",
        lambda name: (
            name.endswith("_par.txt") or (name.startswith("transforms") and name.endswith(".json"))
        ),
    ):
        if found := [name for name, low in lowered.items() if describes(low)]:
            return found
    return []


def _listing_in(folder: Path, names: list[str]) -> Path | None:
    found = _listings(names)
    if len(found) > 1:
        raise InputError(f"{folder} holds {' and '.join(found)}; name the one to use")
    return folder / found[0] if found else None


def _read(
    path: Path,
    wanted: str | int | None,
    tilts: list[float] | None,
    degrees: float | None,
    masks: bool,
) -> Layout:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    kind, source = _recognise(path)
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
        if kind := _kind(path.name):
            return kind, path
        raise InputError(f"{path} is not a folder, a table of views, a camera file or a video")
    names = visible_names(path)
    if listing := _listing_in(path, names):
        return _recognise(listing)
    if model := colmap.find_model(path):
        return "colmap", model
    if pictures := pictures_among(names):
        return "named" if named.object_names(pictures) else "numbered", path
    inner = [name for name in names if _kind(name) == "video" or name == "images"]
    if not inner:
        raise InputError(f"{path} holds no pictures")
    if len(inner) > 1:
        raise InputError(f"{path} holds {len(inner)} captures, such as {min(inner)}; name one")
    return _recognise(path / inner[0])


def _common_shape(files: list[FileFrame]) -> tuple[int, int]:
    """Reads every header now, so that a long job does not fail at its last file."""
    shapes = [picture_shape(file.name, file.upright) for file in files]
    usual = Counter(shapes).most_common(1)[0][0]
    for file, shape in zip(files, shapes, strict=True):
        _check_shape(file.name, shape, usual)
        if file.mask:
            _check_shape(file.mask, picture_shape(file.mask, file.upright), usual)
    return usual


def _check_shape(name: str, shape: tuple[int, int], usual: tuple[int, int]) -> None:
    if shape != usual:
        raise InputError(
            f"{name} is {shape[1]} x {shape[0]} pixels, "
            f"but the other views are {usual[1]} x {usual[0]}"
        )
