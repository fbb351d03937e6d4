"""Puts a model together from any choice of a capture's views. Each part is made only once."""

from collections.abc import Iterable, Sequence

import numpy as np

from jetview.arrays import Indices
from jetview.geometry.camera import wrap_degrees
from jetview.model.contents import Contents
from jetview.model.correspondence import Link, Matcher
from jetview.model.encoding import Encoder
from jetview.model.motion import StoredMotion
from jetview.model.stereo import WIDEST_BASELINE, neighbour_pairs
from jetview.once import built_once, once
from jetview.parallel import Workers
from jetview.views.viewset import ViewSet

_MOST_LINKS = 3  # on each side of a sample
_RING_BASELINE, _BASELINES = 9.0, (9.0, 16.0)  # degrees


class Assembler:
    """`empty` has no samples yet. Correspondences are matched with the `candidates` among the views."""

    def __init__(
        self,
        views: ViewSet,
        candidates: Indices,
        empty: Contents,
        encoder: Encoder,
        workers: Workers,
    ) -> None:
        self.views, self.candidates, self.empty, self.workers = views, candidates, empty, workers
        self._encoder = encoder
        self._motions: dict[object, StoredMotion] = {}

    @once
    def matcher(self) -> Matcher:
        return Matcher(self.views, self.empty.surface)

    def storing(self, stored: Sequence[int]) -> Contents:
        return self.empty._replace(samples=self.workers.map(self._encoder.sample, stored))

    def motions(
        self, stored: Sequence[int], places: Iterable[int], without: int = -1
    ) -> dict[int, StoredMotion]:
        """For these places among the stored views, as if one view had never been taken."""
        known = self.candidates[self.candidates != without]
        return {place: self._motion(stored[place], stored, known) for place in places}

    def _motion(self, view: int, stored: Sequence[int], known: Indices) -> StoredMotion:
        if self.empty.orbit.is_ring:
            neighbours, links = self._on_ring(view, stored, known)
        else:
            own, towards = int(np.flatnonzero(known == view)[0]), self.views.cameras.towards[known]
            neighbours, links = tuple(known[neighbour_pairs(towards, own, _BASELINES)].tolist()), ()

        def match() -> StoredMotion:
            return StoredMotion.of(self.matcher.motion(view, neighbours, links))

        return built_once(self._motions, (view, neighbours, links), match)

    def _on_ring(
        self, view: int, stored: Sequence[int], known: Indices
    ) -> tuple[tuple[int, ...], tuple[Link, ...]]:
        """The views to find depths with; and those up to the next sample on either side."""
        turn = wrap_degrees(self.views.pan - self.views.pan[view])
        sides, links = [], []
        for sign in (-1, 1):
            ahead = sign * turn
            near = known[(ahead[known] > 0.01) & (ahead[known] <= WIDEST_BASELINE)]
            if not len(near):
                continue
            sides.append(int(near[np.abs(ahead[near] - _RING_BASELINE).argmin()]))
            reach = min((ahead[s] for s in stored if ahead[s] > 0.01), default=np.inf)
            reach = min(reach, ahead[near].max())
            wanted = np.linspace(0, reach, _MOST_LINKS + 1)[1:, None]
            links += [
                Link(int(v), float(turn[v]))
                for v in np.unique(near[np.abs(ahead[near] - wanted).argmin(1)])
            ]
        pair = (sides[0], sides[-1]) if sides else ()
        return pair, tuple(sorted(links, key=lambda link: link.degrees))
