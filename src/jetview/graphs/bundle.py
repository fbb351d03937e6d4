"""Many graphs tracked together, each along its own path through views with known cameras."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jetview.arrays import Array, Bools, Float64, Indices, Jets
from jetview.geometry.camera import Camera, turn_between
from jetview.graphs.search import AGREEMENT, RIDGE, search
from jetview.kernels import similarity
from jetview.kernels.backend import Matches
from jetview.kernels.bank import GaborBank

LONGEST_TURN = 21.0  # degrees between two views, beyond which jets no longer resemble each other
# A graph's mean phase agreement: about 0.3 between unrelated views, above 0.5 between neighbours.
_TRACKED = 0.44


class Vertices(NamedTuple):
    points: Float64
    jets: Jets


class Stage(NamedTuple):
    """What all bundles of one job share. Cameras are in working pixels."""

    bank: GaborBank
    cameras: Camera
    projections: Float64
    radius: float  # of the object, in working pixels
    threshold: float


class Bundle:
    """Graph g starts in paths[g, 0] and visits the next `lengths[g]` views of its row.

    It stops at the last good view when its mean magnitude similarity to the start graph falls
    below the stage's threshold, or when a step cannot be tracked.
    """

    def __init__(
        self, stage: Stage, starts: Sequence[Vertices], paths: Indices, lengths: Indices
    ) -> None:
        self._stage, self._paths, self._lengths = stage, paths, lengths.copy()
        self._counts = np.array([len(graph.points) for graph in starts])
        self._offsets = np.r_[0, self._counts.cumsum()]
        self._origins = np.concatenate([graph.points for graph in starts])
        self.points, self.jets = self._origins.copy(), np.concatenate([g.jets for g in starts])
        self._looks = similarity.unit(np.abs(self.jets)) if stage.threshold > 0 else None
        self._velocity = np.zeros_like(self.points)
        rotations = stage.cameras.rotation[paths]
        self._turns = turn_between(rotations[:, 1:], rotations[:, :-1])
        self.steps = np.zeros(len(starts), np.intp)
        self.untrackable: Bools = np.zeros(len(starts), bool)
        self.valid: Bools = np.ones(len(self.points), bool)

    @property
    def finished(self) -> bool:
        return bool((self.steps >= self._lengths).all())

    def rows(self, graph: int) -> slice:
        return slice(self._offsets[graph], self._offsets[graph + 1])

    def advance(self, responses: Mapping[int, Any]) -> None:
        """Takes every step that the views at hand allow."""
        while True:
            waiting = np.flatnonzero(self.steps < self._lengths)
            too_far = self._turns[waiting, self.steps[waiting]] > LONGEST_TURN
            self._stop(waiting[too_far], untrackable=True)
            waiting = waiting[~too_far]
            targets = self._paths[waiting, self.steps[waiting] + 1]
            at_hand = [view in responses for view in targets.tolist()]
            if not any(at_hand):
                return
            self._step(waiting[at_hand], [responses[view] for view in targets[at_hand].tolist()])

    def _stop(self, graphs: Indices, untrackable: Any) -> None:
        self._lengths[graphs], self.untrackable[graphs] = self.steps[graphs], untrackable

    def _vertices_of(self, graphs: Indices) -> Any:
        if len(graphs) == len(self._counts):
            return slice(None)
        return np.flatnonzero(np.isin(np.arange(len(self._counts)), graphs).repeat(self._counts))

    def _step(self, graphs: Indices, views: list[Any]) -> None:
        rows, counts = self._vertices_of(graphs), self._counts[graphs]
        found = self._match(
            graphs, rows, views, np.arange(len(graphs), dtype=np.int32).repeat(counts)
        )

        def per_graph(values: Array) -> Array:
            means: Array = (
                np.add.reduceat(values, counts.cumsum() - counts, dtype=np.float32) / counts
            )
            return means

        agreeing = found.agreement >= AGREEMENT
        failed = stopped = per_graph(found.agreement) < _TRACKED
        if self._looks is not None:
            looks = np.abs(found.jets)
            alike = np.vecdot(looks, self._looks[rows]) / np.maximum(found.strength, 1e-30)
            stopped = failed | (per_graph(alike) < self._stage.threshold)
        if stopped.any():
            self._stop(graphs[stopped], failed[stopped])
            kept, graphs = ~stopped.repeat(counts), graphs[~stopped]
            rows, agreeing = self._vertices_of(graphs), agreeing[kept]
            found = Matches(*(column[kept] for column in found))  # type: ignore[arg-type]
        self._velocity[rows] = (found.points - self.points[rows]) * agreeing[:, None]
        self.valid[rows] &= agreeing
        self.steps[graphs] += 1
        if isinstance(rows, slice):
            self.points, self.jets = found.points, found.jets
        else:
            self.points[rows], self.jets[rows] = found.points, found.jets

    def _match(self, graphs: Indices, rows: Any, views: list[Any], view_of: Indices) -> Matches:
        bank, points, targets = self._stage.bank, self.points[rows], self.jets[rows]
        sweep = self._stage.radius * np.radians(self._turns[graphs, self.steps[graphs]].max())
        if sweep < 0.75 * bank.reach:
            guesses = points + self._velocity[rows]
            # With a prediction, one solve is close enough to carry on from; a path's ends get more.
            steps = self.steps[graphs]
            rounds = 2 if steps.min() == 0 or (steps + 1 == self._lengths[graphs]).any() else 1
            return bank.kernels.match(views, view_of, guesses, targets, rounds, RIDGE, 1)
        tries = 3 if self.steps[graphs].all() else 2 * int(sweep / (0.8 * bank.reach)) + 3
        seeds = np.concatenate([self._seeds(graph, tries) for graph in graphs.tolist()])
        return search(bank, views, view_of, seeds, targets, self._origins[rows], view_of)

    def _seeds(self, graph: int, tries: int) -> Float64:
        """(N, tries, 2) on each vertex's epipolar line: over the object's depth at the first step,
        and later around the depth that the track so far implies."""
        stage, rows, step = self._stage, self.rows(graph), self.steps[graph]
        start, here, there = self._paths[graph, [0, step, step + 1]]
        camera, points = stage.cameras[here], self.points[rows]
        heights = np.linspace(-1, 1, tries)[:, None] * stage.radius / camera.scale[0]
        line = stage.cameras[there].project(camera.unproject(points, heights))
        if step:
            predicted = stage.bank.kernels.positions(
                np.stack([self._origins[rows], points]),
                stage.projections[[start, here]],
                stage.projections[[there]],
                np.array([[0.0, 1.0]]),
            )
            line = predicted + 0.3 * (line - line[tries // 2])
        return line.transpose(1, 0, 2)
