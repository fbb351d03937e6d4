"""Middlebury's *_par.txt: a count or a header, then lines of name, K, R, t (world to camera)."""

from pathlib import Path

import numpy as np

from jetview.errors import InputError
from jetview.pictures.frames import FileFrame
from jetview.views.capture import check_view_count
from jetview.views.layouts.common import Layout, beside, calibrated, pictures_among, read_text

_NUMBERS = 21


def read_middlebury(path: Path) -> Layout:
    lines = [
        (n, line.strip()) for n, line in enumerate(read_text(path).splitlines(), 1) if line.strip()
    ]
    check_view_count(max(len(lines) - 1, 0), path)
    frames, rows = [], []
    for number, line in lines:
        name, *words = line.rsplit(None, _NUMBERS)
        try:
            rows.append(np.array(words, np.float64).reshape(_NUMBERS))
        except ValueError:
            is_header = number == lines[0][0] and not pictures_among([name])
            if is_header or line.startswith("#"):
                continue
            raise InputError(
                f"{path}, line {number}: expected a name and {_NUMBERS} numbers"
            ) from None
        frames.append(FileFrame(beside(path, name), upright=False))
    if lines[0][1].isdigit() and int(lines[0][1]) != len(rows):
        raise InputError(f"{path} announces {lines[0][1]} views but lists {len(rows)}")
    table = np.array(rows).reshape(-1, _NUMBERS)
    matrices, rotations = table[:, :9].reshape(-1, 3, 3), table[:, 9:18].reshape(-1, 3, 3)
    return Layout("Middlebury", frames, calibrated(path, matrices, rotations, table[:, 18:]))
