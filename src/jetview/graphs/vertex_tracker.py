"""The paper's tracker. Its callers differ only in how they predict where the vertices have gone."""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Bools, Float64, Indices, Jets
from jetview.graphs.search import search
from jetview.kernels.backend import Matches
from jetview.kernels.responses import Responses, match

# Phase agreement that a true match keeps and that unrelated textures rarely reach.
AGREEMENT = 0.7
# Degrees between two views, beyond which jets no longer resemble each other.
LONGEST_TURN = 21.0

Rows = slice | Indices
EVERY = slice(None)


class VertexTracker:
    """Vertices from frame to frame, each frame's jets being the next target.

    `seek` changes nothing, so that a caller can try other predictions or stop before `accept`.
    Arrays that were given are never written, nor those handed out while all rows move together.
    """

    def __init__(self, points: Float64, jets: Jets, valid: Bools | None = None) -> None:
        self.origins, self.points, self.jets = points, points.copy(), jets
        self._given_jets = jets
        self.valid: Bools = np.ones(len(points), bool) if valid is None else valid
        self.velocity: Float64 = np.zeros_like(points)  # over the last step; 0 where that failed

    @classmethod
    def starting_in(cls, frame: Responses, points: Float64, threads: int = 1) -> "VertexTracker":
        return cls(points, frame.jets(points, threads))

    def seek(
        self,
        frames: Sequence[Responses],
        prediction: Float64,
        rows: Rows = EVERY,
        frame_of: Indices | None = None,
        rounds: int = 3,
        threads: int = 1,
    ) -> Matches:
        """`prediction` has a guess for each of `rows`, (N, 2), or seeds to search from, (N, K, 2).

        With several frames, `frame_of` says in which each row is sought.
        """
        if prediction.ndim == 3:
            return search(
                frames, frame_of, prediction, self.jets[rows], self.origins[rows], threads
            )
        return match(frames, frame_of, prediction, self.jets[rows], rounds, threads=threads)

    def accept(self, found: Matches, rows: Rows = EVERY, plausible: Bools | bool = True) -> None:
        """Moves on. A vertex whose phases disagree, or that is not `plausible`, is lost for good."""
        held = (found.agreement >= AGREEMENT) & plausible
        moved = found.points - self.points[rows]
        moved[np.flatnonzero(~held)] = 0
        self.velocity[rows] = moved
        if rows is EVERY:
            self.points, self.jets, self.valid = found.points, found.jets, self.valid & held
        else:
            if self.jets is self._given_jets:
                self.jets = self.jets.copy()
            self.points[rows], self.jets[rows] = found.points, found.jets
            self.valid[rows] &= held
