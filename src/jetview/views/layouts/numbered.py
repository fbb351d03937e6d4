"""A folder of numbered pictures: one ring of equal steps, or several rows with given tilts."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.calibration.stated import Stated
from jetview.capture.capture import check_view_count
from jetview.errors import InputError
from jetview.pictures.frames import FileFrame
from jetview.views.layouts.common import Layout, pictures_among, visible_names
from jetview.views.layouts.turn import is_open, is_repeat, thumbnail

_MASK_SUFFIX = re.compile(r"[._-]mask$", re.IGNORECASE)


def read_numbered(
    folder: Path, tilts: Sequence[float] | None, degrees: float | None, use_masks: bool
) -> Layout:
    pictures, masks = _split_masks(folder, pictures_among(visible_names(folder)))
    check_view_count(len(pictures), folder)
    if use_masks and masks and (bare := [n for n in pictures if Path(n).stem not in masks]):
        raise InputError(f"{folder / bare[0]} has no mask, although other pictures have")
    frames = [FileFrame(str(folder / name), masks.get(Path(name).stem)) for name in pictures]
    numbers = _varying_numbers(folder, pictures)
    row_of = _rows(folder, numbers, tilts)
    kept, pans = [], []
    for row in np.unique(row_of):
        own = np.flatnonzero(row_of == row)
        _refuse_gaps(folder, [pictures[i] for i in own], numbers[own, -1] if numbers.size else own)
        if degrees is None and len(own) > 4:
            own = own[: _turn_length(folder, [frames[i] for i in own], tilts)]
        kept.append(own)
        pans.append(_pans(len(own), degrees))
    _refuse_short_rows(folder, [[pictures[i] for i in own] for own in kept])
    chosen = np.concatenate(kept)
    tilt = None if tilts is None else np.asarray(tilts, np.float64)[row_of[chosen]]
    stated = Stated.from_angles(
        len(chosen), np.concatenate(pans), tilt, labelled=False, turn_is_known=degrees is not None
    )
    return Layout("numbered folder", [frames[i] for i in chosen], stated)


def _turn_length(folder: Path, row: list[FileFrame], tilts: Sequence[float] | None) -> int:
    ends = [thumbnail(row[i].read(8)[0]) for i in (0, 1, -2, -1)]
    if (
        tilts is not None and len(tilts) > 1 and is_open(*ends)
    ):  # one row's turn is measured instead
        raise InputError(
            f"{folder}: the row from {row[0].name} does not lead back to its first picture; give "
            "degrees, the turn from a row's first picture to its last"
        )
    return len(row) - is_repeat(*ends)


def _pans(count: int, degrees: float | None) -> Float64:
    return np.linspace(0, 360 if degrees is None else degrees, count, endpoint=degrees is not None)


def _split_masks(folder: Path, pictures: list[str]) -> tuple[list[str], dict[str, str]]:
    """Masks are name_mask.png beside the pictures, or have the same names in a masks folder."""
    masks = {
        _MASK_SUFFIX.sub("", Path(n).stem): str(folder / n)
        for n in pictures
        if _MASK_SUFFIX.search(Path(n).stem)
    }
    pictures = [name for name in pictures if not _MASK_SUFFIX.search(Path(name).stem)]
    if (folder / "masks").is_dir():
        for name in pictures_among(visible_names(folder / "masks")):
            masks[_MASK_SUFFIX.sub("", Path(name).stem)] = str(folder / "masks" / name)
    return pictures, masks


def _varying_numbers(folder: Path, pictures: list[str]) -> Indices:
    """(pictures, fields): the numbers in the names that are not the same in all."""
    stems = [Path(name).stem.lower() for name in pictures]
    forms = [re.sub(r"\d+", "#", stem) for stem in stems]
    usual = Counter(forms).most_common(1)[0][0]
    if odd := [name for name, form in zip(pictures, forms, strict=True) if form != usual]:
        raise InputError(
            f"{folder / odd[0]} is not numbered like {pictures[forms.index(usual)]}; "
            "move it away, or list the views in views.csv"
        )
    numbers = np.array(
        [[int(n[-18:]) for n in re.findall(r"\d+", stem)] for stem in stems], np.int64
    )
    same = np.flatnonzero((numbers[1:] == numbers[:-1]).all(1))
    if len(same):
        raise InputError(
            f"{folder / pictures[same[0]]} and {pictures[same[0] + 1]} have the same number"
        )
    varying: Indices = numbers[:, np.ptp(numbers, axis=0) > 0]
    return varying


def _rows(folder: Path, numbers: Indices, tilts: Sequence[float] | None) -> Indices:
    count = len(numbers)
    # A column number comes round again in every row, which a clock or a counter does not.
    if numbers.shape[1] == 2 and 2 * len(np.unique(numbers[:, 1])) <= count + 1:
        labels, row_of = np.unique(numbers[:, 0], return_inverse=True)
        if tilts is None or len(tilts) != len(labels):
            raise InputError(
                f"{folder} holds {len(labels)} rows of pictures; give their {len(labels)} tilts, "
                "in the order of their numbers"
            )
        return row_of
    rows = 1 if tilts is None else len(tilts)
    if not rows or count % rows:
        raise InputError(f"the {count} pictures of {folder} do not divide into {rows} equal rows")
    return np.arange(count) // (count // rows)


def _refuse_gaps(folder: Path, names: list[str], numbers: Indices) -> None:
    """Where numbers otherwise count evenly, a gap would silently skew every pan."""
    steps = np.diff(numbers)
    if len(steps) < 3 or steps.min() <= 0:
        return
    gaps = np.flatnonzero(steps >= 2 * steps.min())
    if len(gaps) and np.mean(steps == steps.min()) >= 0.7:
        raise InputError(
            f"{folder}: number {numbers[gaps[0]] + steps.min()} is missing between "
            f"{names[gaps[0]]} and {names[gaps[0] + 1]}; restore it, or give the pans in views.csv"
        )


def _refuse_short_rows(folder: Path, rows: list[list[str]]) -> None:
    """Rows near the pole often have far fewer pictures, but one fewer is a lost first or last."""
    lengths = {len(row) for row in rows}
    for row in rows:
        if len(row) > 4 and len(row) + 1 in lengths:
            raise InputError(
                f"{folder}: the row from {row[0]} to {row[-1]} has one picture fewer than another; "
                "restore it, or give the pans in views.csv"
            )
