"""Runs the experiment from the lowest ring to the highest, holding only the rings that it needs.

Three phases overlap: one batch of views is read while the one before is tracked through, and the
cells that are complete are scored. A dense set is swept in several sectors of pan, to bound the memory.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from jetview.arrays import Array, Float64, Indices
from jetview.capture.working import WorkingViews
from jetview.experiment.cell_tracks import CellTracks, Setup, Vertices
from jetview.experiment.cells import CELL_PAN, CELL_TILT, Cells
from jetview.experiment.scoring import Block, Scorer
from jetview.graphs.graph import Lattice
from jetview.kernels.responses import Responses
from jetview.parallel import Progress, Workers
from jetview.pictures.layers import grey

Task = Callable[[], None]
_SMALLEST_BATCH, _BATCH_PIXELS = 64, 1 << 24
_HELD_BYTES, _MOST_SECTORS = 600 << 20, 8  # of graphs and true pictures
_VIEWS_PER_TASK, _CELLS_PER_TASK = 10, 25


@dataclass
class _Batch:
    own: Indices
    responses: dict[int, Responses] = field(
        default_factory=dict
    )  # of its own views, and of its guests


def run_sweeps(
    working: WorkingViews,
    cells: Cells,
    setup: Setup,
    scorer: Scorer,
    spacing: float,
    workers: Workers,
    progress: Progress | None,
) -> list[Array]:
    """The rows of the error table, in blocks."""
    count = _sector_count(setup, math.prod(working.shape), spacing)
    sectors = np.array_split(np.argsort(setup.cameras.pan % 360, kind="stable"), count)
    sweeps = [_Sweep(working, cells, setup, scorer, spacing, starts) for starts in sectors]
    total, done = sum(sweep.work for sweep in sweeps), 0
    workers.prepare(scorer.warm_up)
    for sweep in sweeps:
        for work in sweep.run(workers):
            done += work
            if progress:
                progress(done, total)
    return [block.table for sweep in sweeps for block in sweep.finished]


def _sector_count(setup: Setup, area: int, spacing: float) -> int:
    """A sector also reads the views up to a cell beyond it, so there are as few as the memory allows."""
    tilt = np.sort(setup.cameras.tilt)
    held = (np.searchsorted(tilt, tilt + CELL_TILT, "right") - np.arange(len(tilt))).max()
    vertices = 0.45 * area / spacing**2  # a typical object's
    graphs, truth = 3 * vertices * (8 * setup.bank.channels + 50), 5 * area
    room = _HELD_BYTES / held - truth * CELL_PAN / 360
    return int(min(math.ceil((graphs + truth) / max(room, 1)), _MOST_SECTORS, len(tilt)))


class _Sweep:
    """Scores the cells of `starts`."""

    def __init__(
        self,
        working: WorkingViews,
        cells: Cells,
        setup: Setup,
        scorer: Scorer,
        spacing: float,
        starts: Indices,
    ) -> None:
        self._working, self._cells, self._setup, self._scorer = working, cells, setup, scorer
        self._lattice = Lattice(working.shape, spacing)
        self._is_start = np.isin(np.arange(len(cells.rows)), starts)
        views = np.unique(cells.up.views[np.unique(cells.right.views[starts])])
        cameras, most = setup.cameras[views], _BATCH_PIXELS // math.prod(working.shape)
        self._batches = [views[own] for own in _split(cameras.pan, cameras.tilt, most)]
        self.work = len(views) + len(starts)
        self.finished: list[Block] = []
        self._graphs: dict[int, Vertices] = {}
        self._batch_of = np.zeros(len(cells.rows), np.intp)
        for number, own in enumerate(self._batches):
            self._batch_of[own] = number
        # Bounds on the batches that a cell touches: its right path and everything above that.
        self._first_needed = self._batch_of[cells.right.views].min(1)
        self._last_needed = self._batch_of[cells.up.views].max(1)[cells.right.views].max(1)

    def run(self, workers: Workers) -> Iterator[int]:
        """Yields the work that each round has done."""
        blocks: list[Block] = []
        previous: _Batch | None = None
        for number in range(len(self._batches) + 2):
            batch = _Batch(self._batches[number]) if number < len(self._batches) else None
            ready = [b for b in blocks if self._last_needed[b.starts].max() <= number - 2]
            blocks = [b for b in blocks if b not in ready]
            tasks: list[Task] = []
            if previous:
                fresh = [
                    Block(part) for part in _parts(self._starts_in(previous.own), _CELLS_PER_TASK)
                ]
                tasks += [partial(self._start, block, previous.responses) for block in fresh]
                tasks += [partial(block.climb, previous.responses) for block in blocks]
                blocks += fresh
            tasks += [partial(self._scorer.score, block) for block in ready]
            if batch:
                tasks += self._reading(batch, number)
            workers.run(tasks)
            self.finished += ready
            later = [b.starts for b in blocks] + [
                self._starts_in(own) for own in self._batches[number:]
            ]
            needed = min(
                (self._first_needed[own].min(initial=number) for own in later), default=number
            )
            self._scorer.forget(np.flatnonzero(self._batch_of < needed))
            yield (len(batch.own) if batch else 0) + sum(len(block.starts) for block in ready)
            previous = batch

    def _starts_in(self, views: Indices) -> Indices:
        starts: Indices = views[self._is_start[views]]
        return starts

    def _reading(self, batch: _Batch, number: int) -> Iterator[Task]:
        needed = np.union1d(batch.own, self._cells.right.views[self._starts_in(batch.own)])
        for views in _parts(needed, _VIEWS_PER_TASK):
            yield partial(self._read, batch, views, number)

    def _read(self, batch: _Batch, views: Indices, number: int) -> None:
        for view in views.tolist():
            layers = self._working.layers(view)
            responses = batch.responses[view] = Responses(
                self._setup.bank, grey(layers), "constant"
            )
            if self._batch_of[view] == number:
                points = self._lattice.on(layers[-1])
                graph = Vertices(points, responses.jets(points, 1))
                if self._is_start[view]:
                    self._graphs[view] = graph
                self._scorer.remember(view, graph)

    def _start(self, block: Block, responses: dict[int, Responses]) -> None:
        graphs = [self._graphs.pop(view) for view in block.starts.tolist()]
        block.graphs = Vertices(*map(np.concatenate, zip(*graphs, strict=True)))
        block.bounds = np.cumsum([0, *(len(graph.points) for graph in graphs)])
        block.right, block.up = (
            CellTracks(
                self._setup,
                block.graphs,
                block.bounds,
                paths.views[block.starts],
                paths.steps[block.starts],
            )
            for paths in (self._cells.right, self._cells.up)
        )
        block.right.advance(responses)
        block.climb(responses)


def _parts(views: Indices, size: int) -> list[Indices]:
    return np.array_split(views, -(-len(views) // size)) if len(views) else []


def _split(pan: Float64, tilt: Float64, most: int) -> list[Indices]:
    """Whole rings where possible, from the lowest up; no upward step leads to an earlier batch."""
    level = np.floor((tilt - tilt.min()) / 0.7 + 0.5)
    order = np.lexsort((pan, level))
    batches, start = [], 0
    for end in [*(np.flatnonzero(np.diff(level[order])) + 1).tolist(), len(order)]:
        if end - start >= _SMALLEST_BATCH or end == len(order):
            batches += _parts(order[start:end], max(most, _SMALLEST_BATCH))
            start = end
    return batches
