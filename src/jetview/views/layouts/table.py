"""views.csv: a row per picture, with the columns file, pan, tilt, roll, mask and object."""

import csv
import io
import math
import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from jetview.calibration.stated import Stated
from jetview.capture.capture import check_view_count
from jetview.errors import InputError
from jetview.pictures.frames import FileFrame
from jetview.views.layouts.common import Layout, beside, choose_object, pictures_among, read_text

SUFFIXES = (".csv", ".tsv", ".txt")
_SYNONYMS = {"azimuth": "pan", "elevation": "tilt", "filename": "file", "file name": "file"}
_COLUMNS = ("file", "pan", "tilt", "roll", "mask", "object")
# Other names that may stand for a column, but with a sign, zero or unit that they leave open.
_LOOKALIKES = {
    "pan": re.compile(r"\b(pan|azim|az\b|yaw|angle|rotation|longitude|heading)"),
    "tilt": re.compile(
        r"\b(tilt|elev|el\b|pitch|altitude|latitude|inclin|polar|zenith|theta|phi\b|vertical)"
    ),
    "roll": re.compile(r"\b(roll|bank|twist)\b"),
    "mask": re.compile(r"\b(masks?|matte)\b"),
}
_MEANINGS = {"tilt": " (degrees above the equator)", "roll": " (in degrees)"}
_SNIFFED_BYTES = 16 << 20  # a larger file with another name is not taken for a table of views
_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_UNIT = re.compile(r"[\s_]*[(\[]?(°|deg|degrees)[)\]]?$")

Row = tuple[int, dict[str, str]]  # its line, and its cells by column


def describes_views(path: Path) -> bool:
    """Whether a file's header speaks of angles and its rows of pictures, whatever it is called."""
    try:
        lines = read_text(path).lower().splitlines() if path.stat().st_size < _SNIFFED_BYTES else []
    except (InputError, OSError):
        return False
    for header, row in pairwise(filter(str.strip, lines[:_TITLE_LINES])):
        cells = re.split(f"[{_DELIMITERS}]", row.replace('"', ""))
        is_row = len(cells) > 1 and pictures_among([cell.strip() for cell in cells])
        if is_row and _LOOKALIKES["pan"].search(header.replace("_", " ")):
            return True
    return False


def object_names(path: Path) -> list[str]:
    return list(dict.fromkeys(row["object"] for _, row in _read_rows(path) if "object" in row))


def read_table(path: Path, wanted: str | int | None) -> Layout:
    rows = every_row = _read_rows(path)
    check_view_count(min(len(rows), 1), path)
    if "object" in rows[0][1]:
        unnamed = [line for line, row in rows if not row["object"]]
        if 0 < len(unnamed) < len(rows):
            raise InputError(f"{path}, line {unnamed[0]}: object is empty")
        name = choose_object({row["object"] for _, row in rows}, wanted, path)
        rows = [(line, row) for line, row in rows if row["object"] == name]
    elif wanted is not None:
        raise InputError(f"{path} has no object column, so {wanted!r} cannot be chosen")
    check_view_count(len(rows), path)
    angles = {
        column: [_degrees(path, line, column, row[column]) for line, row in rows]
        for column in ("pan", "tilt", "roll")
        if column == "pan" or any(row.get(column) for _, row in rows)
    }
    if "roll" in angles and "tilt" not in angles:
        raise InputError(f"{path} has a roll column but no tilt")
    frames = []
    for line, row in rows:
        if not row["file"]:
            raise InputError(f"{path}, line {line}: file is empty")
        mask = beside(path, row["mask"]) if row.get("mask") else None
        frames.append(FileFrame(beside(path, row["file"]), mask))
    try:
        stated = Stated.from_angles(
            len(rows), angles["pan"], angles.get("tilt"), angles.get("roll")
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    listed = (row[c] for _, row in every_row for c in ("file", "mask") if row.get(c))
    return Layout(
        "views.csv",
        frames,
        stated,
        unused=[beside(path, name) for name in listed] if rows is not every_row else (),
    )


def _read_rows(path: Path) -> list[Row]:
    return _parse(path, read_text(path))


@lru_cache(maxsize=1)  # a collection reads one table once for each object
def _parse(path: Path, text: str) -> list[Row]:
    try:
        for delimiter in _DELIMITERS:
            reader = csv.reader(
                io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
            )
            for cells in reader:
                header = [_column_name(cell) for cell in cells]
                if {"file", "pan"} <= set(header):
                    return _body(path, header, [(reader.line_num, cells) for cells in reader])
                if reader.line_num > _TITLE_LINES:
                    break
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}") from None
    raise InputError(f"{path} has no header row with the columns file and pan (or azimuth)")


def _column_name(cell: str) -> str:
    name = _UNIT.sub("", " ".join(cell.lower().replace("_", " ").split()).lstrip("# "))
    return _SYNONYMS.get(name, name)


def _body(path: Path, header: list[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    if repeated := [name for name in _COLUMNS if header.count(name) > 1]:
        raise InputError(f"{path} has more than one {repeated[0]} column")
    for column, lookalike in _LOOKALIKES.items():
        if column not in header and (unclear := next(filter(lookalike.search, header), None)):
            raise InputError(
                f"{path}: rename the column {unclear!r} to {column} if that is what it holds"
                f"{_MEANINGS.get(column, '')}, or else remove it"
            )
    places = {name: header.index(name) for name in _COLUMNS if name in header}
    rows = []
    for line, cells in lines:
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{path}, line {line}: more cells than the header has; is a decimal comma unquoted?"
            )
        cells += [""] * (len(header) - len(cells))
        row = {name: cells[place].strip() for name, place in places.items()}
        if "object" in row:  # names that look the same are the same
            row["object"] = unicodedata.normalize("NFC", " ".join(row["object"].split()))
        is_header = row["pan"][:1].isalpha() and _column_name(row["pan"]) == "pan"
        if any(row.values()) and not is_header:
            rows.append((line, row))
    return rows


def _degrees(path: Path, line: int, column: str, cell: str) -> float:
    if not cell and column == "roll":
        return 0.0
    try:
        value = float(cell.rstrip("° ").replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(
            f"{path}, line {line}: {column} is {cell!r}, which is not a number of degrees"
        )
    if column == "tilt" and abs(value) > 90:
        raise InputError(f"{path}, line {line}: tilt is {cell}, but it runs from -90 to 90 degrees")
    return value
