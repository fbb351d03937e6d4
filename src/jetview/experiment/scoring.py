"""Interpolates a cell's novel views, reconstructs them and compares them with the true ones."""

import math
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from jetview.arrays import Array, Bools, Float32, Float64, Indices
from jetview.experiment.cell_tracks import CellTracks, Setup, Vertices
from jetview.experiment.cells import Cells
from jetview.graphs.interpolation import paper_positions, sample_weights
from jetview.kernels.backend import Drawing, SampledCells
from jetview.kernels.responses import Responses

Value = TypeVar("Value")
ENTRY = np.dtype(
    [
        ("start", np.int32),
        ("novel", np.int32),
        ("pan_offset", np.float32),
        ("tilt_offset", np.float32),
        ("E", np.float64),
        ("blank", np.float64),
        ("nearest", np.float64),
        ("is_sample", np.bool_),
    ]
)


def merged(parts: list[dict[int, Value]]) -> dict[int, Value]:
    return {view: value for part in parts for view, value in part.items()}


class Block:
    """Cells that are tracked and scored together."""

    graphs: Vertices  # all start graphs, end to end
    bounds: Indices  # of each graph among those
    right: CellTracks
    up: CellTracks
    table: Array

    def __init__(self, starts: Indices) -> None:
        self.starts = starts

    def climb(self, responses: list[dict[int, Responses]]) -> None:
        self.up.advance(merged(responses))


class Example(NamedTuple):
    """One cell, kept for the figure. Graphs and images are in working pixels."""

    samples: list[int]
    graphs: list[Float64]
    novel: int
    novel_points: Float64
    truth: Float32
    interpolated: Float32
    error: float


class Scorer:
    def __init__(
        self,
        setup: Setup,
        cells: Cells,
        shape: tuple[int, int],
        radius: float,
        max_shift: int,
        controls: bool,
        method: str,
    ) -> None:
        self._setup, self._cells, self._shape = setup, cells, shape
        self._radius, self._max_shift = radius, max_shift
        self._controls, self._method = controls, method
        self._towards = setup.cameras.towards
        count = len(self._towards)
        self._blank = np.full(count, np.nan)
        self.possible, self.untrackable = np.zeros(count, np.intp), np.zeros(count, bool)
        self.cell_sizes = np.zeros((count, 2))  # degrees to each cell's right and upper sample
        self.examples: dict[int, Example] = {}
        self._showcase = {int(i) for i in np.linspace(0, count, 8, endpoint=False) + count // 37}

    def seconds_per_cell(self, spacing: float) -> float:
        """Roughly, for an object that fills the frame."""
        entries = int(self._cells.rows.sum(1).max() * self._cells.columns.sum(1).max())
        painting, shifts = ((2 * self._radius + 1) / spacing) ** 2, (2 * self._max_shift + 1) ** 2
        return entries * math.prod(self._shape) * (0.5e-9 * painting + 0.02e-9 * shifts)

    def truth(self, view: int, graph: Vertices) -> Drawing:
        truth = self._setup.bank.kernels.draw(*graph, self._radius, self._shape, self._max_shift)
        if self._controls:
            self._blank[view] = truth.blank
        return truth

    def score(self, block: Block, truths: list[dict[int, Drawing]]) -> None:
        starts, paths = block.starts, (self._cells.right, self._cells.up)
        cell, row, column, novel = self._cells.entries(starts)
        tracks = (block.right, block.up)
        ends = [p.views[starts, b.steps] for p, b in zip(paths, tracks, strict=True)]
        samples = np.column_stack([starts, *ends])
        is_sample = (novel[:, None] == samples[cell]).any(1)
        reached = (column <= block.right.steps[cell]) & (row <= block.up.steps[cell])
        # A cell with nothing but its own samples has interpolated nothing.
        reached &= np.bincount(cell, reached & ~is_sample, len(starts))[cell] > 0
        self.possible[starts] = np.bincount(cell, minlength=len(starts))
        self.untrackable[starts] = block.right.untrackable | block.up.untrackable
        self.cell_sizes[starts] = np.column_stack(
            [p.degrees[starts, b.steps] for p, b in zip(paths, tracks, strict=True)]
        )

        table = np.zeros(np.count_nonzero(reached), ENTRY)
        cell, row, column, novel = (values[reached] for values in (cell, row, column, novel))
        table["start"], table["novel"], table["is_sample"] = starts[cell], novel, is_sample[reached]
        table["pan_offset"] = paths[0].degrees[starts[cell], column]
        table["tilt_offset"] = paths[1].degrees[starts[cell], row]
        table["blank"] = self._blank[novel]
        block.table = table[self._fill_in_errors(table, block, samples, cell, merged(truths))]
        del block.graphs, block.right, block.up

    def _fill_in_errors(
        self,
        table: Array,
        block: Block,
        samples: Indices,
        cell: Indices,
        truths: dict[int, Drawing],
    ) -> Bools:
        """Returns which entries are defined. `samples` has each cell's views, `cell` each entry's row."""
        projections, novel = self._setup.projections, table["novel"]
        present = samples != samples[:, :1]
        present[:, 0] = True
        weights = sample_weights(self._towards[samples[cell]], self._towards[novel, None])[:, 0]
        weights *= present[cell]
        weights /= weights.sum(1, keepdims=True)
        graphs = block.graphs, block.right.vertices, block.up.vertices
        cells = SampledCells(
            [graph.points for graph in graphs],
            [graph.jets for graph in graphs],
            projections[samples] * present[..., None, None],
            [truths[view] for view in block.starts.tolist()],
            block.bounds,
            np.searchsorted(cell, np.arange(len(samples) + 1)),
            projections[novel],
            weights,
            [truths[view] for view in novel.tolist()],
            table["is_sample"] & (weights.max(1) == 1) & (self._method != "paper"),
            None,
        )
        used = [views[own] for views, own in zip(samples, present, strict=True)]
        defined: Bools = np.ones(len(table), bool)
        if self._method == "paper":
            placed = [self._placed(cells, k, used[k], novel) for k in range(len(samples))]
            defined = ~np.concatenate([np.isnan(own).any((1, 2)) for own in placed])
            flat = np.concatenate([own.reshape(-1, 2) for own in placed])
            cells = cells._replace(placed=np.nan_to_num(flat))
        errors = self._setup.bank.kernels.score(cells, self._radius, self._controls)
        table["E"], table["nearest"] = errors
        for k, (first, end) in enumerate(pairwise(cells.entry_bounds.tolist())):
            if first < end and (start := int(samples[k, 0])) in self._showcase:
                self.examples[start] = self._example(cells, k, used[k], table)
        defined &= ~np.isnan(table["E"])
        return defined

    def _placed(self, cells: SampledCells, k: int, views: Indices, novel: Indices) -> Float64:
        """(entries, vertices, 2) of cell k, whose samples are in `views`."""
        entries, cameras = slice(*cells.entry_bounds[k : k + 2]), self._setup.cameras
        points, _ = cells.graphs(k)
        if self._method == "paper":
            return paper_positions(points[cells.has(k)], cameras[views], cameras[novel[entries]])
        positions = self._setup.bank.kernels.positions
        return positions(points, cells.cameras[k], cells.novels[entries], cells.weights[entries])

    def _example(self, cells: SampledCells, k: int, views: Indices, table: Array) -> Example:
        """Of the view that is furthest from all samples of cell k."""
        kernels, (first, end) = self._setup.bank.kernels, cells.entry_bounds[k : k + 2]
        g = first + cells.weights[first:end].max(1).argmin()
        points, jets = cells.graphs(k)
        placed = np.nan_to_num(self._placed(cells, k, views, table["novel"])[g - first])
        blended = kernels.blend(jets, cells.weights[g : g + 1])[0]
        return Example(
            views.tolist(),
            list(points[cells.has(k)]),
            int(table["novel"][g]),
            placed,
            cells.truths[g].picture,
            kernels.draw(placed, blended, self._radius, self._shape, 0).picture,
            table["E"][g],
        )
