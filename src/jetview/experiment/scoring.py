"""Interpolates a cell's novel views, reconstructs them and compares them with the true ones."""

import math
import threading
from collections.abc import Mapping
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from jetview.arrays import Array, Float32, Float64, Indices
from jetview.experiment.cell_tracks import CellTracks, Setup, Vertices
from jetview.experiment.cells import Cells
from jetview.graphs.interpolation import paper_positions, sample_weights
from jetview.kernels.canvas import Canvases
from jetview.kernels.responses import Responses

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
_IMAGES_AT_ONCE = 1 << 17  # pixels; they should still be in cache when E reads them


class Block:
    """Cells that are tracked and scored together."""

    graphs: list[Vertices]
    right: CellTracks
    up: CellTracks
    table: Array

    def __init__(self, starts: Indices) -> None:
        self.starts = starts

    def climb(self, responses: Mapping[int, Responses]) -> None:
        self.up.advance(responses)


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
        self._radius, self._max_shift, self._controls, self._method = (
            radius,
            max_shift,
            controls,
            method,
        )
        self._towards = setup.cameras.towards
        count = len(self._towards)
        self._truths = _ImageStore(shape, count, max_shift)
        self._blank = np.full(count, np.nan)
        self.possible, self.untrackable = np.zeros(count, np.intp), np.zeros(count, bool)
        self.cell_sizes = np.zeros((count, 2))  # degrees to each cell's right and upper sample
        self.examples: dict[int, Example] = {}
        self._showcase = {int(i) for i in np.linspace(0, count, 8, endpoint=False) + count // 37}

    def warm_up(self) -> None:
        """Loads the compiled kernels while other threads read pictures."""
        truths, none = self._truths.canvases, np.empty(0, np.intp)
        self._setup.bank.kernels.errors(truths, none, truths, none)

    def remember(self, view: int, graph: Vertices) -> None:
        image = self._truths.add(view)
        self._setup.bank.kernels.reconstruct(
            graph.points[None], graph.jets[None], self._radius, image, 1
        )
        if self._controls:
            span = max(float(np.ptp(image)), 1e-30)
            self._blank[view] = np.abs(image).sum() / max(np.count_nonzero(image), 1) / span

    def forget(self, views: Indices) -> None:
        self._truths.drop(views)

    def score(self, block: Block) -> None:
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
        present = samples != starts[:, None]
        present[:, 0] = True
        weights = (
            sample_weights(self._towards[samples[cell]], self._towards[novel, None])[:, 0]
            * present[cell]
        )
        weights /= weights.sum(1, keepdims=True)
        errors = np.full((2, len(table)), np.nan)
        images = Canvases(
            max(3, _IMAGES_AT_ONCE // math.prod(self._shape)), self._shape, self._max_shift
        )
        bounds = np.searchsorted(cell, np.arange(len(starts) + 1)).tolist()
        for g, own in enumerate(slice(*pair) for pair in pairwise(bounds)):
            if own.start < own.stop:
                used = present[g]
                graphs = [block.graphs[g], *(t.vertices(g) for t in compress(tracks, used[1:]))]
                self._score_cell(
                    graphs,
                    samples[g, used],
                    novel[own],
                    np.compress(used, weights[own], 1),
                    images,
                    errors[:, own],
                )
        table["E"], table["nearest"] = errors
        block.table = table[~np.isnan(errors[0])]
        del block.graphs, block.right, block.up

    def _score_cell(
        self,
        graphs: list[Vertices],
        samples: Indices,
        novels: Indices,
        weights: Float64,
        images: Canvases,
        errors: Float64,
    ) -> None:
        setup, kernels = self._setup, self._setup.bank.kernels
        points, jets = (np.array(parts) for parts in zip(*graphs, strict=True))
        singular = None
        if self._method == "paper":
            positions = paper_positions(points, setup.cameras[samples], setup.cameras[novels])
            singular = np.isnan(positions).any((1, 2))
            positions[singular] = 0
        else:
            positions = kernels.positions(
                points, setup.projections[samples], setup.projections[novels], weights
            )
        slots = self._truths.slots[novels]
        truths, made, step = self._truths.canvases, images.pictures, len(images.pictures)
        order = np.arange(step)
        for part in (slice(i, i + step) for i in range(0, len(novels), step)):
            count, blended = len(slots[part]), kernels.blend(jets, weights[part])
            kernels.reconstruct(positions[part], blended, self._radius, made[:count], 1)
            errors[0, part] = kernels.errors(truths, slots[part], images, order[:count])
        if singular is not None:
            errors[0, singular] = np.nan
        if self._controls:
            kernels.reconstruct(points, jets, self._radius, made[: len(graphs)], 1)
            errors[1] = kernels.errors(truths, slots, images, weights.argmax(1))
        if int(samples[0]) in self._showcase:
            i = int(weights.max(1).argmin())  # the view furthest from all samples
            blended = kernels.blend(jets, weights[i : i + 1])
            kernels.reconstruct(positions[i : i + 1], blended, self._radius, made[:1], 1)
            truth = truths.pictures[slots[i]].copy()
            self.examples[int(samples[0])] = Example(
                samples.tolist(),
                list(points),
                int(novels[i]),
                positions[i],
                truth,
                made[0].copy(),
                errors[0, i],
            )


class _ImageStore:
    """Images by view in one array, whose slots are reused. Untouched slots take no memory."""

    def __init__(self, shape: tuple[int, int], count: int, max_shift: int) -> None:
        self.canvases = Canvases(count, shape, max_shift)
        self.slots: Indices = np.full(count, -1, np.intp)
        self._free, self._lock = list(range(count))[::-1], threading.Lock()

    def add(self, view: int) -> Float32:
        with self._lock:
            slot = self.slots[view] = self._free.pop()
        return self.canvases.pictures[slot : slot + 1]

    def drop(self, views: Indices) -> None:
        held = self.slots[views]
        self._free += held[held >= 0].tolist()
        self.slots[views] = -1
