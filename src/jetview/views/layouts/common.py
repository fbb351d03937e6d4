"""What the layout readers share."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jetview.calibration.stated import Stated
from jetview.capture.capture import MAX_VIEWS
from jetview.errors import InputError, first_line
from jetview.pictures.files import SUFFIXES
from jetview.pictures.frames import Frame

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]  # those that spreadsheets save
_LARGEST_TEXT = 256 << 20
_MOST_FILES = 25 * MAX_VIEWS  # a folder may hold many objects


class Layout(NamedTuple):
    name: str
    frames: Sequence[Frame]
    stated: Stated
    shape: tuple[int, int] | None = None  # if the reader has had to find it
    unused: Sequence[str] = ()  # pictures that are listed but are no view of this object


def natural_order(name: str) -> list[Any]:
    """a_2 before a_10."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", name.lower()))]


def visible_names(folder: Path) -> list[str]:
    names = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.name.startswith(".") and entry.name != "__MACOSX":
                    names.append(entry.name)
                if len(names) > _MOST_FILES:
                    raise InputError(
                        f"{folder} holds more than {_MOST_FILES:,} files, which is the limit"
                    )
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {first_line(error)}") from None
    return names


def pictures_among(names: list[str]) -> list[str]:
    return sorted((n for n in names if n[n.rfind(".") :].lower() in SUFFIXES), key=natural_order)


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        if path.stat().st_size > _LARGEST_TEXT:
            raise InputError(f"{path} is over the limit of {_LARGEST_TEXT >> 20} MB")
        text = from_bytes(path.read_bytes(), threshold=1, cp_isolation=_ENCODINGS).best()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}") from None
    if text is None:
        raise InputError(f"{path} is not text; save it as UTF-8")
    return str(text)


def beside(listing: Path, name: str) -> str:
    """A path as a file written on any system states it."""
    return os.path.join(listing.parent, name.strip().replace("\\", "/"))  # noqa: PTH118 - thousands


def choose_object(names: Collection[str], wanted: str | int | None, source: Path) -> str:
    known = sorted(names, key=natural_order)
    listed = ", ".join(known[:6]) + (f", ... {known[-1]}" if len(known) > 6 else "")
    if wanted is None:
        if len(known) > 1:
            raise InputError(
                f"{source} holds {len(known)} objects; choose one with object ({listed})"
            )
        return known[0]
    for name in (str(wanted), unicodedata.normalize("NFC", str(wanted)), f"obj{wanted}"):
        if name in names:
            return name
    raise InputError(f"{source} has no object {wanted!r}; it has {listed}")


def common_shape(names: Sequence[str], shapes: Sequence[tuple[int, int]]) -> tuple[int, int]:
    usual = Counter(shapes).most_common(1)[0][0]
    for name, shape in zip(names, shapes, strict=True):
        if shape != usual:
            raise InputError(
                f"{name} is {shape[1]} x {shape[0]} pixels, "
                f"but the other views are {usual[1]} x {usual[0]}"
            )
    return usual
