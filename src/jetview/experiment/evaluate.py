"""`evaluate`: from a set of views to the table of errors."""

from dataclasses import replace

import numpy as np

from jetview import arguments as check
from jetview.arrays import Array, Float64
from jetview.capture.working import WorkingViews
from jetview.errors import InputError
from jetview.experiment.cell_tracks import Setup
from jetview.experiment.cells import CELL_PAN, CELL_TILT, Cells, lay_cells
from jetview.experiment.covering import Cell, fewest_views
from jetview.experiment.report import Report
from jetview.experiment.scoring import Scorer
from jetview.experiment.sweep import run_sweeps
from jetview.graphs.graph import checked_spacing
from jetview.graphs.interpolation import METHODS
from jetview.graphs.vertex_tracker import LONGEST_TURN
from jetview.kernels.bank import MAX_RADIUS, GaborBank, job_bank
from jetview.kernels.relative_error import MAX_SHIFT
from jetview.parallel import Progress, Workers
from jetview.views.viewset import ViewSet

_LEAST_VIEWS = 3
_LEAST_DEFINED = 0.05  # with less, the few cells that worked are luck


def evaluate(
    views: ViewSet,
    spacing: float | None = None,
    threshold: float = 0.7,
    controls: bool = True,
    threads: int | None = None,
    bank: GaborBank | None = None,
    radius: float | None = None,
    max_shift: int = 2,
    method: str = "least_squares",
    progress: Progress | None = None,
    cover: bool = False,
) -> Report:
    """The experiment of Peters and von der Malsburg.

    Every view starts a cell: its grid graph is tracked 43.2 degrees right and 28.8 up, or until its
    mean magnitude similarity to the start falls below `threshold`. The views inside the cell are
    interpolated from those samples, reconstructed, and compared with their own graphs.

    `spacing` (7), `radius` (the spacing) and `max_shift` are in working pixels. With `cover`, the
    experiment is repeated with smaller cells until it meets the paper's limits, for `views_needed`.
    """
    spacing, bank = checked_spacing(spacing), job_bank(bank)
    radius = check.number_within(spacing if radius is None else radius, "radius", 0.5, MAX_RADIUS)
    threshold = check.number_within(threshold, "threshold", 0, 1)
    max_shift = check.whole_number(max_shift, "max_shift", 0, MAX_SHIFT)
    check.one_of(method, "method", METHODS)
    if len(check.instance_of(views, ViewSet, "views")) < _LEAST_VIEWS:
        raise InputError(
            f"{views.source} has too few views: {len(views)}, where a cell needs {_LEAST_VIEWS}"
        )
    with Workers(threads) as workers:
        views.prepare(workers)
    working = WorkingViews(views.capture, views.cameras)
    setup = Setup(bank, working.cameras, working.cameras.projection, working.radius, threshold)
    pan = views.calibration.angles.camera_pan(views.pan)

    def experiment(cell: Cell, controls: bool) -> Report:
        cells = lay_cells(pan, views.tilt, cell)
        scorer = Scorer(setup, cells, working.shape, radius, max_shift, controls, method)
        with Workers(threads) as workers:
            blocks = run_sweeps(working, cells, setup, scorer, spacing, workers, progress)
        return _report(views, np.concatenate(blocks), scorer, cells, threshold, method)

    def smaller(cell: Cell) -> Report | None:
        try:
            return experiment(cell, controls=False)
        except InputError:  # it holds nothing but its samples
            return None

    report = experiment((CELL_PAN, CELL_TILT), bool(controls))
    if cover or report.meets_paper:
        return replace(report, views_needed=fewest_views(report, smaller), covered=True)
    return report


def _report(
    views: ViewSet, errors: Array, scorer: Scorer, cells: Cells, threshold: float, method: str
) -> Report:
    possible, untrackable = int(scorer.possible.sum()), int(scorer.untrackable.sum())
    if errors["is_sample"].all() or (
        len(errors) < _LEAST_DEFINED * possible and 2 * untrackable > len(views)
    ):
        raise InputError(
            f"nothing in {views.source} can be scored: {_why_empty(cells, untrackable, threshold, method)}"
        )
    example = max(
        scorer.examples.values(),
        key=lambda e: (len(e.samples), -abs(views.tilt[e.samples[0]] - 20), e.novel),
        default=None,
    )
    errors = errors[np.argsort(errors["start"], kind="stable")]
    reach, warnings = _typical_size(scorer.cell_sizes, cells), views.calibration.warnings
    return Report(errors, possible, len(views), untrackable, reach, example, warnings=warnings)


def _why_empty(cells: Cells, untrackable: int, threshold: float, method: str) -> str:
    linked = cells.right.steps > 0
    if 2 * untrackable > np.count_nonzero(linked):
        step = np.median(cells.right.degrees[linked, 1] if linked.any() else cells.up.degrees[:, 1])
        cause = (
            f"tracking needs {LONGEST_TURN:g} or less"
            if step > LONGEST_TURN
            else "their jets do not match"
        )
        return f"its views are too far apart to track (typically {step:.3g} degrees; {cause})"
    if not (cells.right.steps + cells.up.steps > 1).any():
        return "there are too few views at different poses for any to lie between two others"
    if method == "paper":
        return "the paper's equations are singular for these poses"
    return f"every track falls below the threshold of {threshold:g} at once"


def _typical_size(sizes: Float64, cells: Cells) -> tuple[float, float]:
    """Medians over the cells that were tracked and that the edge of the set did not cut short."""

    def median(reached: Float64, room: Float64) -> float:
        counted = reached[(room >= 0.8 * np.quantile(room, 0.8)) & (reached > 0)]
        return round(float(np.median(counted)), 6) if len(counted) else 0.0

    return median(sizes[:, 0], cells.right.degrees[:, -1]), median(
        sizes[:, 1], cells.up.degrees[:, -1]
    )
