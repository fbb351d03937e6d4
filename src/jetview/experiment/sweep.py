"""Plans the experiment as one sweep from the lowest ring to the highest.

Views are read a few at a time, and each other task comes directly after the last reading that it needs,
while that is in cache. Only the tasks refer to what they use, so it is freed when they are done. A dense
set is swept in several sectors of pan, to bound the memory.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from jetview.arrays import Array, Bools, Float64, Indices
from jetview.capture.working import WorkingViews
from jetview.experiment.cell_tracks import CellTracks, Setup, Vertices
from jetview.experiment.cells import Cells
from jetview.experiment.scoring import Block, Scorer, merged
from jetview.graphs.graph import Lattice
from jetview.kernels.backend import Drawing
from jetview.kernels.responses import Responses
from jetview.parallel import Progress, Task, Workers
from jetview.pictures.layers import grey

_SMALLEST_BATCH, _BATCH_PIXELS = 64, 1 << 24
_HELD_BYTES, _MOST_SECTORS = 600 << 20, 8  # of graphs and true pictures
_VIEWS_PER_TASK, _MOST_CELLS_PER_TASK = 5, 50
_LONGEST_TASK = 0.2  # seconds, which Ctrl-C has to wait


@dataclass
class _Reading:
    """What one task learns of its views. Each part lives only as long as the tasks that hold it."""

    responses: dict[int, Responses] = field(default_factory=dict)
    truths: dict[int, Drawing] = field(default_factory=dict)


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
    count = _sector_count(setup, cells, math.prod(working.shape), spacing)
    sweep = _Sweep(working, cells, setup, scorer, spacing)
    for starts in np.array_split(np.argsort(setup.cameras.pan % 360, kind="stable"), count):
        sweep.add_sector(starts)
    workers.run_plan(sweep.take_plan(), progress)
    return [block.table for block in sweep.blocks]


def _sector_count(setup: Setup, cells: Cells, area: int, spacing: float) -> int:
    """A sector also reads the views up to a cell beyond it, so there are as few as the memory allows."""
    tilt = np.sort(setup.cameras.tilt)
    cell_pan, cell_tilt = cells.right.degrees.max(), cells.up.degrees.max()
    held = (np.searchsorted(tilt, tilt + cell_tilt, "right") - np.arange(len(tilt))).max()
    vertices = 0.45 * area / spacing**2  # a typical object's
    graphs, truth = 3 * vertices * (8 * setup.bank.channels + 50), 5 * area
    room = _HELD_BYTES / held - truth * cell_pan / 360
    return int(min(math.ceil((graphs + truth) / max(room, 1)), _MOST_SECTORS, len(tilt)))


class _Sweep:
    def __init__(
        self, working: WorkingViews, cells: Cells, setup: Setup, scorer: Scorer, spacing: float
    ) -> None:
        self._working, self._cells, self._setup, self._scorer = working, cells, setup, scorer
        self._lattice = Lattice(working.shape, spacing)
        cells_in_time = int(_LONGEST_TASK / scorer.seconds_per_cell(spacing))
        self._cells_per_task = min(max(cells_in_time, 1), _MOST_CELLS_PER_TASK)
        self._graphs: dict[int, Vertices] = {}  # of the start views whose blocks have not begun
        self._tasks: list[Task] = []  # `after` counts in this order, until the plan is taken
        self._turns: list[int] = []  # each task's last reading
        self._readings: dict[int, _Reading] = {}  # by task
        self.blocks: list[Block] = []

    def add_sector(self, starts: Indices) -> None:
        """Plans the cells of `starts`."""
        right, up = self._cells.right, self._cells.up
        is_start = np.zeros(len(right.views), bool)
        is_start[starts] = True
        views = np.unique(up.views[np.unique(right.views[starts])])
        cameras, most = self._setup.cameras[views], _BATCH_PIXELS // math.prod(self._working.shape)
        reader_of, begun = np.zeros(len(is_start), np.intp), []
        for own in (views[batch] for batch in _split(cameras.pan, cameras.tilt, most)):
            for part in _parts(own, _VIEWS_PER_TASK):
                reader_of[part] = self._add_reading(part, is_start[part])
            # Paths to the right may lead out of the batch, to views that are then read twice.
            own_starts, at_hand = own[is_start[own]], reader_of.copy()
            guests = np.setdiff1d(np.unique(right.views[own_starts]), own, assume_unique=True)
            for part in _parts(guests, _VIEWS_PER_TASK):
                at_hand[part] = self._add_reading(part, None)
            for part in _parts(own_starts, self._cells_per_task):
                block, readers = Block(part), np.unique(at_hand[right.views[part]]).tolist()
                start = partial(self._start, block, self._responses(readers))
                begun.append((block, self._add(start, readers)))
        for block, last in begun:
            for row in reader_of[up.views[block.starts, 1:]].T.tolist():
                readers = sorted(set(row))
                last = self._add(partial(block.climb, self._responses(readers)), [last, *readers])
            inside = up.views[np.unique(right.views[block.starts])]
            readers = np.unique(reader_of[inside]).tolist()
            truths = [self._readings[reader].truths for reader in readers]
            score = partial(self._scorer.score, block, truths)
            self._add(score, [last, *readers], len(block.starts))
            self.blocks.append(block)

    def take_plan(self) -> list[Task | None]:
        order = np.argsort(self._turns, kind="stable")
        place, tasks = np.argsort(order).tolist(), self._tasks
        self._tasks, self._readings = [], {}
        return [
            tasks[i]._replace(after=[place[earlier] for earlier in tasks[i].after])
            for i in order.tolist()
        ]

    def _add(self, run: Callable[[], None], after: list[int], work: int = 0) -> int:
        self._turns.append(max((self._turns[task] for task in after), default=len(self._tasks)))
        self._tasks.append(Task(run, after, work))
        return len(self._tasks) - 1

    def _add_reading(self, views: Indices, are_starts: Bools | None) -> int:
        reading = _Reading()
        task = self._add(partial(self._read, views, are_starts, reading), [], len(views))
        self._readings[task] = reading
        return task

    def _responses(self, readers: Iterable[int]) -> list[dict[int, Responses]]:
        return [self._readings[reader].responses for reader in readers]

    def _read(self, views: Indices, are_starts: Bools | None, into: _Reading) -> None:
        """Without `are_starts`, the views are only tracked through."""
        for i, view in enumerate(views.tolist()):
            layers = self._working.layers(view)
            responses = into.responses[view] = Responses(self._setup.bank, grey(layers), "constant")
            if are_starts is not None:
                points = self._lattice.on(layers[-1])
                graph = Vertices(points, responses.jets(points, 1))
                into.truths[view] = self._scorer.truth(view, graph)
                if are_starts[i]:
                    self._graphs[view] = graph

    def _start(self, block: Block, responses: list[dict[int, Responses]]) -> None:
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
        block.right.advance(merged(responses))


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
