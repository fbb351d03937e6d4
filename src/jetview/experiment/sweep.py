"""Runs the experiment from the lowest ring to the highest, holding only the rings that it needs.

Three phases overlap: one batch of views is read while the one before is tracked through, and the
cells that are complete are scored.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from jetview.arrays import Array, Float64, Indices
from jetview.capture.working import WorkingViews
from jetview.experiment.cell_tracks import CellTracks, Setup, Vertices
from jetview.experiment.cells import Cells
from jetview.experiment.scoring import Block, Scorer
from jetview.graphs.graph import Lattice
from jetview.kernels.responses import Responses
from jetview.parallel import Progress, Workers
from jetview.pictures.layers import grey

Task = Callable[[], None]
_SMALLEST_BATCH, _BATCH_PIXELS = 64, 1 << 24
_VIEWS_PER_TASK, _CELLS_PER_TASK = 10, 25


@dataclass
class _Batch:
    own: Indices
    responses: dict[int, Responses] = field(
        default_factory=dict
    )  # of its own views, and of its guests


class Sweep:
    def __init__(
        self, working: WorkingViews, cells: Cells, setup: Setup, scorer: Scorer, spacing: float
    ) -> None:
        self._working, self._cells, self._setup, self._scorer = working, cells, setup, scorer
        self._lattice = Lattice(working.shape, spacing)
        self._batches = _split(
            setup.cameras.pan, setup.cameras.tilt, _BATCH_PIXELS // math.prod(working.shape)
        )
        self._graphs: dict[int, Vertices] = {}
        self._batch_of = np.empty(len(cells.rows), np.intp)
        for number, views in enumerate(self._batches):
            self._batch_of[views] = number
        # Bounds on the batches that a cell touches: its right path and everything above that.
        self._first_needed = self._batch_of[cells.right.views].min(1)
        self._last_needed = self._batch_of[cells.up.views].max(1)[cells.right.views].max(1)

    def run(self, workers: Workers, progress: Progress | None) -> list[Array]:
        """The rows of the error table, in blocks."""
        total, done = 2 * len(self._batch_of), 0
        blocks: list[Block] = []
        finished: list[Block] = []
        previous: _Batch | None = None
        workers.prepare(self._scorer.warm_up)
        for number in range(len(self._batches) + 2):
            batch = _Batch(self._batches[number]) if number < len(self._batches) else None
            ready = [b for b in blocks if self._last_needed[b.starts].max() <= number - 2]
            blocks = [b for b in blocks if b not in ready]
            tasks: list[Task] = []
            if previous:
                fresh = [Block(part) for part in _parts(previous.own, _CELLS_PER_TASK)]
                tasks += [partial(self._start, block, previous.responses) for block in fresh]
                tasks += [partial(block.climb, previous.responses) for block in blocks]
                blocks += fresh
            tasks += [partial(self._scorer.score, block) for block in ready]
            if batch:
                tasks += self._reading(batch, number)
            workers.run(tasks)
            finished += ready
            later = [b.starts for b in blocks] + self._batches[number:]
            needed = min((self._first_needed[starts].min() for starts in later), default=number)
            self._scorer.forget(np.flatnonzero(self._batch_of < needed))
            done += (len(batch.own) if batch else 0) + sum(len(block.starts) for block in ready)
            if progress:
                progress(done, total)
            previous = batch
        return [block.table for block in finished]

    def _reading(self, batch: _Batch, number: int) -> Iterator[Task]:
        needed = np.unique(self._cells.right.views[batch.own])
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
                self._graphs[view] = graph
                self._scorer.remember(view, graph)

    def _start(self, block: Block, responses: dict[int, Responses]) -> None:
        block.graphs = [self._graphs.pop(view) for view in block.starts.tolist()]
        block.right, block.up = (
            CellTracks(
                self._setup, block.graphs, paths.views[block.starts], paths.steps[block.starts]
            )
            for paths in (self._cells.right, self._cells.up)
        )
        block.right.advance(responses)
        block.climb(responses)


def _parts(views: Indices, size: int) -> list[Indices]:
    return np.array_split(views, -(-len(views) // size))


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
