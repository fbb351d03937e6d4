"""The graphs of many cells tracked together, predicted along the epipolar lines of their views."""

from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from jetview.arrays import Array, Bools, Float64, Indices, Jets
from jetview.geometry.camera import Camera, turn_between
from jetview.graphs.vertex_tracker import EVERY, LONGEST_TURN, Rows, VertexTracker
from jetview.kernels.backend import Matches
from jetview.kernels.bank import GaborBank
from jetview.kernels.responses import Responses

# A graph's mean phase agreement: about 0.3 between unrelated views, above 0.5 between neighbours.
_TRACKED = 0.44


class Vertices(NamedTuple):
    points: Float64
    jets: Jets


class Setup(NamedTuple):
    """What all cells of one job share. Cameras are in working pixels."""

    bank: GaborBank
    cameras: Camera
    projections: Float64
    radius: float  # of the object, in working pixels
    threshold: float


class CellTracks:
    """Graph g starts in paths[g, 0] and visits the next `lengths[g]` views of its row.

    It stops at the last good view when its mean magnitude similarity to the start graph falls
    below the setup's threshold, or when a step cannot be tracked.
    """

    def __init__(
        self, setup: Setup, starts: Vertices, bounds: Indices, paths: Indices, lengths: Indices
    ) -> None:
        self._setup, self._paths = setup, paths
        self._offsets, self._counts = bounds, np.diff(bounds)
        self._tracker = VertexTracker(*starts)
        self._start_jets = starts.jets
        rotations = setup.cameras.rotation[paths]
        self._turns = turn_between(rotations[:, 1:], rotations[:, :-1])
        # A path ends before a step that is too wide to track.
        too_far = (self._turns > LONGEST_TURN) & (
            np.arange(self._turns.shape[1]) < lengths[:, None]
        )
        self._is_cut = too_far.any(1)
        self._cut_lengths = np.where(self._is_cut, too_far.argmax(1), lengths)
        self._lengths = self._cut_lengths.copy()
        self.steps = np.zeros(len(paths), np.intp)
        self.untrackable: Bools = np.zeros(len(paths), bool)

    @property
    def vertices(self) -> Vertices:
        """Where the graphs have got to."""
        return Vertices(self._tracker.points, self._tracker.jets)

    def _rows(self, graph: int) -> slice:
        return slice(self._offsets[graph], self._offsets[graph + 1])

    def advance(self, responses: Mapping[int, Responses]) -> None:
        """Takes every step that the views at hand allow."""
        while len(waiting := np.flatnonzero(self.steps < self._lengths)):
            targets = self._paths[waiting, self.steps[waiting] + 1].tolist()
            at_hand = [view in responses for view in targets]
            if not any(at_hand):
                break
            self._step(waiting[at_hand], [responses[view] for view in compress(targets, at_hand)])
        self.untrackable |= self._is_cut & (self.steps == self._cut_lengths)

    def _vertices_of(self, graphs: Indices) -> Rows:
        if len(graphs) == len(self._counts):
            return EVERY
        return np.flatnonzero(np.isin(np.arange(len(self._counts)), graphs).repeat(self._counts))

    def _step(self, graphs: Indices, views: list[Responses]) -> None:
        rows, counts = self._vertices_of(graphs), self._counts[graphs]
        found = self._seek(graphs, rows, views)

        firsts = counts.cumsum() - counts

        def per_graph(values: Array) -> Array:
            means: Array = np.add.reduceat(values, firsts) / counts
            return means

        failed = stopped = per_graph(found.agreement) < _TRACKED
        if self._setup.threshold > 0:
            kernels = self._setup.bank.kernels
            alike = kernels.magnitude_similarity(self._start_jets[rows], found.jets)
            stopped = failed | (per_graph(alike) < self._setup.threshold)
        if stopped.any():
            ended = graphs[stopped]
            self._lengths[ended], self.untrackable[ended] = self.steps[ended], failed[stopped]
            kept, graphs = ~stopped.repeat(counts), graphs[~stopped]
            rows = self._vertices_of(graphs)
            found = Matches(*(column[kept] for column in found))  # type: ignore[arg-type]
        self._tracker.accept(found, rows)
        self.steps[graphs] += 1

    def _seek(self, graphs: Indices, rows: Rows, views: list[Responses]) -> Matches:
        tracker, steps, reach = self._tracker, self.steps[graphs], self._setup.bank.reach
        view_of = np.arange(len(graphs), dtype=np.int32).repeat(self._counts[graphs])
        sweep = self._setup.radius * np.radians(self._turns[graphs, steps].max())
        if sweep < 0.75 * reach:
            # With a prediction, one solve is close enough to carry on from; a path's ends get more.
            rounds = 2 if steps.min() == 0 or (steps + 1 == self._lengths[graphs]).any() else 1
            guesses = tracker.points[rows] + tracker.velocity[rows]
            return tracker.seek(views, guesses, rows, view_of, rounds)
        tries = 3 if steps.all() else 2 * int(sweep / (0.8 * reach)) + 3
        seeds = np.concatenate([self._seeds(graph, tries) for graph in graphs.tolist()])
        return tracker.seek(views, seeds, rows, view_of)

    def _seeds(self, graph: int, tries: int) -> Float64:
        """(N, tries, 2) on each vertex's epipolar line: over the object's depth at the first step,
        and later around the depth that the track so far implies."""
        setup, rows, step = self._setup, self._rows(graph), self.steps[graph]
        start, here, there = self._paths[graph, [0, step, step + 1]]
        camera, points = setup.cameras[here], self._tracker.points[rows]
        heights = np.linspace(-1, 1, tries)[:, None] * setup.radius / camera.scale[0]
        line = setup.cameras[there].project(camera.unproject(points, heights))
        if step:
            predicted = setup.bank.kernels.positions(
                np.stack([self._tracker.origins[rows], points]),
                setup.projections[[start, here]],
                setup.projections[[there]],
                np.array([[0.0, 1.0]]),
            )
            line = predicted + 0.3 * (line - line[tries // 2])
        return line.transpose(1, 0, 2)
