"""Which views each start view is tracked through, and which it is interpolated for."""

from typing import NamedTuple

import numpy as np

from jetview.arrays import Bools, Float64, Indices
from jetview.geometry.paths import HOP, Paths, neighbours, walk

CELL_PAN, CELL_TILT = 43.2, 28.8


class Cells(NamedTuple):
    """Entry (start, row, column) is the view `row` steps above the start's `column`th to the right."""

    right: Paths
    up: Paths
    columns: Bools  # like right.views: which steps hold entries
    rows: Bools

    def entries(self, starts: Indices) -> tuple[Indices, Indices, Indices, Indices]:
        """For each entry of these cells: its cell among `starts`, its row, its column and its view."""
        wanted = self.rows[starts, :, None] & self.columns[starts, None, :]
        cell, row, column = np.nonzero(wanted)
        foot = self.right.views[starts[cell], column]
        view = self.up.views[foot, row]
        # Rings thin out towards the pole, so that columns can merge or end early.
        keys = np.where(row <= self.up.steps[foot], cell * len(self.rows) + view, -1)
        unique, first = np.unique(keys, return_index=True)
        kept = np.sort(first[unique >= 0])
        return cell[kept], row[kept], column[kept], view[kept]


def lay_cells(
    pan: Float64, tilt: Float64, size: tuple[float, float] = (CELL_PAN, CELL_TILT)
) -> Cells:
    rightwards, upwards = neighbours(pan, tilt)
    right, up = walk(rightwards, size[0], least_steps=2), walk(upwards, size[1])
    return Cells(right, up, _entry_steps(right), _entry_steps(up))


def _entry_steps(paths: Paths) -> Bools:
    """Every second view, or every view where they are further apart than the paper's."""
    step = np.arange(paths.views.shape[1])
    mean_hop = paths.degrees[:, -1] / np.maximum(paths.steps, 1)
    sparse = mean_hop > HOP + 1e-3
    # Hops through a finer set are uneven, but there are still as many as in the paper.
    sparse &= paths.steps < paths.views.shape[1] - 1
    held: Bools = (step <= paths.steps[:, None]) & ((step % 2 == 0) | sparse[:, None])
    return held
