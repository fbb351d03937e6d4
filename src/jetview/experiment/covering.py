"""How many views cover a capture within the errors that Peters and von der Malsburg accept."""

import math
from collections.abc import Callable

from jetview.experiment.report import Report
from jetview.geometry.paths import HOP

Cell = tuple[float, float]  # degrees of pan and tilt
_STEP = 2 * HOP  # between a cell's entries


def fewest_views(report: Report, experiment: Callable[[Cell], Report | None]) -> int | None:
    """Runs the experiment with smaller cells than the report's. None if even the smallest fails."""
    if report.meets_paper:
        return report.covering_views
    cells, fewest = _smaller_cells(*report.reach), None
    while (
        cells
    ):  # errors fall with the size of the cell, so bisection finds the largest that passes
        middle = len(cells) // 2
        trial = experiment(cells[middle])
        if trial and trial.meets_paper:
            cells, fewest = cells[:middle], trial.covering_views
        else:
            cells = cells[:middle] if trial is None else cells[middle + 1 :]
    return fewest


def _smaller_cells(pan: float, tilt: float) -> list[Cell]:
    """From the largest down, by one entry at a time, keeping the paper's proportions."""
    columns, rows, cells = math.ceil(pan / _STEP - 1e-3), math.ceil(tilt / _STEP - 1e-3), []
    while columns > 2 or rows > 1:
        if rows > 1 and (3 * rows > 2 * columns or columns <= 2):
            rows -= 1
        else:
            columns -= 1
        cells.append((columns * _STEP, rows * _STEP))
    return cells
