"""Collections whose file names hold the object and its angles: COIL, ALOI and ETH-80."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from jetview.calibration.stated import Stated
from jetview.errors import InputError
from jetview.pictures.frames import FileFrame
from jetview.views.layouts.common import Layout, choose_object

Matches = list[re.Match[str]]


class Naming(NamedTuple):
    pattern: re.Pattern[str]  # its first group is the object
    read: Callable[[Path, Matches, Matches], Layout]  # from one object's files, and all of them


def _ring(name: str, folder: Path, files: Matches, degrees_per_count: int) -> Layout:
    frames = [FileFrame(str(folder / file.string)) for file in files]
    pans = [int(file[2]) * degrees_per_count for file in files]
    return Layout(name, frames, Stated.from_angles(len(files), pans))


def _coil(folder: Path, files: Matches, everything: Matches) -> Layout:
    """The number is an index of 5 degree steps in COIL-20, and degrees in COIL-100."""
    for evidence in (files, everything):
        numbers = [int(file[2]) for file in evidence]
        as_index, as_degrees = max(numbers) <= 72, not any(n % 5 for n in numbers)
        if as_index != as_degrees:
            return _ring("COIL", folder, files, 5 if as_index else 1)
    raise InputError(
        f"{folder}: the numbers in names such as {files[-1].string} could be degrees or 5 degree "
        "steps; list the files with their pans in views.csv"
    )


def _eth(folder: Path, files: Matches, _: Matches) -> Layout:
    masks = [folder / "maps" / f"{Path(file.string).stem}-map.png" for file in files]
    has_masks = any(mask.exists() for mask in masks)
    frames = [
        FileFrame(str(folder / file.string), str(mask) if has_masks else None)
        for file, mask in zip(files, masks, strict=True)
    ]
    pans, tilts = [int(file[3]) for file in files], [90 - int(file[2]) for file in files]
    return Layout("ETH-80", frames, Stated.from_angles(len(files), pans, tilts))


_NAMINGS = (
    Naming(re.compile(r"(obj\d+)__(\d+)\.\w+", re.IGNORECASE), _coil),
    Naming(
        re.compile(r"(\d+)_r(\d+)\.\w+"), lambda folder, files, _: _ring("ALOI", folder, files, 1)
    ),
    Naming(re.compile(r"(.+)-(0\d\d)-([0-3]\d\d)\.\w+"), _eth),
)


def _recognise(pictures: list[str]) -> tuple[Naming, Matches] | None:
    for naming in _NAMINGS:
        files = [match for name in pictures if (match := naming.pattern.fullmatch(name))]
        # Counters such as shot-001-002 look like ETH-80, whose angles are never this close.
        if naming.read is _eth and not (files and _are_angles(files)):
            continue
        if files:
            return naming, files
    return None


def _are_angles(files: Matches) -> bool:
    from_pole, around = ({int(file[group]) for file in files} for group in (2, 3))
    counts_up = any(n + 1 in numbers for numbers in (from_pole, around) for n in numbers)
    return len(from_pole) > 1 and not counts_up


def object_names(pictures: list[str]) -> list[str]:
    found = _recognise(pictures)
    return list(dict.fromkeys(file[1] for file in found[1])) if found else []


def read_named(folder: Path, pictures: list[str], wanted: str | int | None) -> Layout:
    if not (found := _recognise(pictures)):
        raise InputError(f"{folder} holds no pictures named as in COIL, ALOI or ETH-80")
    naming, files = found
    name = choose_object({file[1] for file in files}, wanted, folder)
    return naming.read(folder, [file for file in files if file[1] == name], files)
