"""Middlebury's *_par.txt: a count or a header, then lines of name, K, R, t (world to camera)."""

from pathlib import Path

import numpy as np

from jetview.capture.capture import check_view_count
from jetview.errors import InputError
from jetview.pictures.files import picture_shape
from jetview.pictures.frames import FileFrame
from jetview.views.layouts.calibrated import Shot, calibrated_layout
from jetview.views.layouts.common import Layout, beside, common_shape, pictures_among, read_text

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
    check_view_count(len(rows), path)
    names = [frame.name for frame in frames]
    shape = common_shape(names, [picture_shape(name, upright=False) for name in names])
    shots = [
        Shot(frame, shape, k.reshape(3, 3), None, np.column_stack([r.reshape(3, 3), t]))
        for frame, (k, r, t) in zip(frames, (np.split(row, [9, 18]) for row in rows), strict=True)
    ]
    return calibrated_layout("Middlebury", path, shots)
