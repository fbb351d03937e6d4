"""Draws a report: one cell's graphs and reconstructions, and the error over the hemisphere."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from jetview.arrays import Float64, Indices
from jetview.capture.working import WorkingViews
from jetview.experiment.report import MATRIX_STEP, Report
from jetview.experiment.scoring import Example
from jetview.files import check_not_input, replacing
from jetview.graphs.graph import grid_edges
from jetview.pictures.layers import grey
from jetview.views.viewset import ViewSet


def save_figure(report: Report, views: ViewSet, path: str | os.PathLike[str]) -> None:
    """The format follows the suffix: .png, .pdf, .svg and others that Matplotlib writes."""
    check_not_input(Path(path), views.files, "figure")
    figure = Figure(figsize=(13, 7.2), layout="constrained")
    panels = figure.add_gridspec(2, 4)
    if report.example:
        _draw_cell([figure.add_subplot(panels[i]) for i in range(6)], report.example, views)
    _draw_hemisphere(figure.add_subplot(panels[6], projection="polar"), report, views)
    _draw_matrix(figure.add_subplot(panels[7]), report)
    controls = "".join(f", {name} {mean:.3f}" for name, mean in report.controls.items())
    figure.suptitle(f"mean E {report.mean:.3f}{controls}; {report.defined:.0%} of entries defined")
    with replacing(Path(path)) as draft:
        figure.savefig(draft, dpi=110)


def _draw_cell(panels: list[Any], cell: Example, views: ViewSet) -> None:
    working = WorkingViews(views.capture, views.cameras)
    edges = grid_edges(cell.graphs[0], _spacing(cell.graphs[0]))
    titles = ["start"] + ["tracked"] * (len(cell.samples) - 1) + ["interpolated"]
    shown = zip(titles, [*cell.samples, cell.novel], [*cell.graphs, cell.novel_points], strict=True)
    for axes in panels:
        axes.set_axis_off()
    for axes, (title, view, points) in zip(panels, shown, strict=False):
        axes.imshow(grey(working.layers(view)), cmap="gray")
        draw_graph(axes, points, edges, "#ff9f1c" if title == "interpolated" else "#2ee6d6")
        axes.set_title(f"{title}: pan {views.pan[view]:.0f}°, tilt {views.tilt[view]:.0f}°")
    limit = np.abs(cell.truth).max()
    titles = ["true reconstruction", f"interpolated: E = {cell.error:.3f}"]
    for axes, title, image in zip(panels[4:], titles, (cell.truth, cell.interpolated), strict=True):
        axes.imshow(image, cmap="gray", vmin=-limit, vmax=limit)
        axes.set_title(title)


def _spacing(grid: Float64) -> float:
    steps = np.diff(np.unique(grid - grid.min(0)))
    return float(steps[steps > 1e-6].min(initial=1e3))


def draw_graph(axes: Any, points: Float64, edges: Indices, colour: str) -> None:
    axes.autoscale(False)
    axes.add_collection(
        LineCollection(list(points[edges]), colors=colour, linewidths=0.7, alpha=0.8)
    )
    axes.scatter(*points.T, s=5, color=colour)


def _draw_hemisphere(axes: Any, report: Report, views: ViewSet) -> None:
    starts = report.errors["start"]
    counts = np.bincount(starts, minlength=len(views))
    means = np.bincount(starts, report.errors["E"], len(views)) / np.where(counts, counts, np.nan)
    size = np.clip(30000 / len(views), 4, 45)
    dots = axes.scatter(np.radians(views.pan), 90 - views.tilt, c=means, s=size, linewidths=0)
    axes.set_theta_zero_location("S")
    axes.set_rlim(0, max(94, 94 - views.tilt.min()))
    axes.set_rticks([30, 60], ["60°", "30°"])
    axes.set_xticks(np.radians([0, 90, 180, 270]))
    axes.set_title("mean E by start view")
    axes.figure.colorbar(dots, ax=axes, shrink=0.7)


def _draw_matrix(axes: Any, report: Report) -> None:
    matrix = report.matrix
    axes.imshow(matrix, origin="lower")
    for (row, column), error in np.ndenumerate(matrix):
        if not np.isnan(error):
            colour = "white" if error < 0.6 * np.nanmax(matrix) else "black"
            axes.text(
                column, row, f"{error:.3f}"[1:], ha="center", va="center", size=8, color=colour
            )
    for set_ticks, count in ((axes.set_yticks, len(matrix)), (axes.set_xticks, matrix.shape[1])):
        set_ticks(range(count), [f"{MATRIX_STEP * i:.0f}" for i in range(count)])
    axes.set(title="mean E by offset", xlabel="pan offset (°)", ylabel="tilt offset (°)")
