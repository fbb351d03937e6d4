"""`load_views`: recognises how a capture is stored and checks it."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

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


def load_views(
    path: str | os.PathLike[str] | Any,
    object: str | int | None = None,
    tilts: Sequence[float] | None = None,
    degrees: float | None = None,
    masks: bool = True,
    **angles: Any,
) -> ViewSet:
    """The views in a folder, a listing (CSV, Middlebury, NeRF), a COLMAP model or a video.

    `object` chooses among several. For numbered pictures and videos, `tilts` gives each row's tilt
    and `degrees` the turn from the first picture to the last, if it is not one full ring.
    `masks=False` ignores mask files. Pictures in memory take the arguments of `ViewSet.from_arrays`.
    """
    if not isinstance(path, str | os.PathLike):
        return ViewSet.from_arrays(path, masks=None if isinstance(masks, bool) else masks, **angles)
    if angles:
        raise TypeError(f"{', '.join(angles)} can only be given with pictures in memory")
    if degrees is not None and not check.number_within(degrees, "degrees", -36000, 36000):
        raise ValueError("degrees must not be 0")
    source = Path(path).expanduser()
    layout = _read(source, object, None if tilts is None else list(tilts), degrees)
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
    path: Path, wanted: str | int | None, tilts: list[float] | None, degrees: float | None
) -> Layout:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    layout = None
    if not path.is_dir():
        kind = _kind(path.name)
        if kind is None:
            raise InputError(f"{path} is not a folder, a table of views, a camera file or a video")
        if kind == "table":
            layout, wanted = table.read_table(path, wanted), None
        elif kind != "video":
            layout = (read_nerf if kind == "nerf" else read_middlebury)(path)
    elif listing := _listing_in(path, names := visible_names(path)):
        return _read(listing, wanted, tilts, degrees)
    elif model := colmap.find_model(path):
        layout = colmap.read_colmap(model)
    elif not (pictures := pictures_among(names)):
        inner = [n for n in names if _kind(n) == "video" or n == "images"]
        if len(inner) != 1:
            raise InputError(
                f"{path} holds no pictures"
                + (f", but {len(inner)} videos; name one" if inner else "")
            )
        return _read(path / inner[0], wanted, tilts, degrees)
    elif layout := named.read_named(path, pictures, wanted):
        wanted = None
    if wanted is not None:
        raise InputError(f"{path} holds one unnamed object, so {wanted!r} cannot be chosen")
    if layout is None:
        return (
            read_numbered(path, pictures, tilts, degrees)
            if path.is_dir()
            else video.read_video(path, tilts, degrees)
        )
    if tilts is not None or degrees is not None:
        raise InputError(
            f"{path} states its own angles ({layout.name}), so tilts and degrees do not apply"
        )
    return layout


def _common_shape(files: list[FileFrame]) -> tuple[int, int]:
    """Reads every header now, so that a long job does not fail at its last file."""
    shapes = [picture_shape(file.name, file.upright) for file in files]
    usual = Counter(shapes).most_common(1)[0][0]
    for file, shape in zip(files, shapes, strict=True):
        for name, own in [(file.name, shape)] + (
            [(file.mask, picture_shape(file.mask, file.upright))] if file.mask else []
        ):
            if own != usual:
                raise InputError(
                    f"{name} is {own[1]} x {own[0]} pixels, but the other views are {usual[1]} x {usual[0]}"
                )
    return usual
