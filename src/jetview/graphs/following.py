"""The paper's tracking without cameras: jets predicted by their velocity, or searched for."""

from collections.abc import Iterable, Iterator

import numpy as np

from jetview.arrays import Array, Bools, Float32, Float64, Indices
from jetview.graphs.search import disc_offsets
from jetview.graphs.vertex_tracker import VertexTracker
from jetview.kernels.backend import Matches
from jetview.kernels.responses import Responses
from jetview.pictures.colour import full_scale

_SEARCH_RADIUS = 48  # working pixels, of which an object has about 112
_SEARCHERS = 256  # vertices that search; the others follow the nearest that succeeded
_FOUND_BY_SEARCH = 0.8  # more tries need more evidence
_SUSPECT = 0.8  # agreement below which another place is tried
_SHARE_FAILING = 0.25  # above which the frames are searched
_FLAT = 2e-4  # of the first frame's range; weaker jets are rounding errors


def follow(
    tracker: VertexTracker,
    frames: Iterable[Responses],
    threads: int,
) -> Iterator[Float32]:
    """Advances the tracker by one frame for each item, which is its vertices' confidence there."""
    floor = 0.0
    for frame in frames:
        floor = floor or _noise_floor(frame.image)
        # Small motions need no prediction, and jitter would only be doubled by it.
        velocity = tracker.velocity * tracker.valid[:, None]
        guesses = [tracker.points, tracker.points + velocity]
        if np.abs(velocity).max(initial=0) > 0.75 * frame.bank.reach:
            guesses.reverse()
        found = tracker.seek([frame], guesses[0], threads=threads)
        if (tracker.valid & (found.agreement < _SUSPECT)).any():
            _rescue(tracker, frame, guesses[1], found, threads)
        tracker.accept(found, plausible=(found.strength > floor) & frame.contains(found.points))
        yield np.clip(found.agreement * found.conditioning, 0, 1) * tracker.valid


def _noise_floor(image: Array) -> float:
    low, high = float(image.min()), float(image.max())
    return max(_FLAT * (high - low), 1e-6 * abs(high)) / full_scale(image)


def _rescue(
    tracker: VertexTracker,
    frame: Responses,
    other_guesses: Float64,
    found: Matches,
    threads: int,
) -> None:
    """Improves `found` in place for the valid points that did not match."""
    points, valid = tracker.points, tracker.valid

    def retry(which: Indices, guesses: Float64) -> None:
        again = tracker.seek([frame], guesses, which, threads=threads)
        better = again.agreement > np.maximum(found.agreement[which], _FOUND_BY_SEARCH)
        for field in found._fields:
            getattr(found, field)[which[better]] = getattr(again, field)[better]

    def doubtful(agreement: float) -> Indices:
        return np.flatnonzero(valid & (found.agreement < agreement))

    which = doubtful(_SUSPECT)
    retry(which, other_guesses[which])
    if len(doubtful(_SUSPECT)) <= _SHARE_FAILING * np.count_nonzero(valid):
        return
    # When so many fail, some that seem to hold have locked on to the wrong place.
    which = doubtful(0.97)
    searchers = which[:: -(-len(which) // _SEARCHERS)]
    scouts = VertexTracker(points[searchers], tracker.jets[searchers])
    motion, success = _wide_search(scouts, frame, threads)
    leaders, motion = points[searchers[success]], motion[success]
    if len(leaders):
        parts = np.array_split(points[which], len(which) // 4096 + 1)
        nearest = np.concatenate([((p[:, None] - leaders) ** 2).sum(2).argmin(1) for p in parts])
        retry(which, points[which] + motion[nearest])


def _wide_search(scouts: VertexTracker, frame: Responses, threads: int) -> tuple[Float64, Bools]:
    """Each point's motion, and whether it was found."""
    points, reach = scouts.points, frame.bank.reach
    seeds = points[:, None] + disc_offsets(_SEARCH_RADIUS, frame.bank)
    found = scouts.seek([frame], seeds, threads=threads)
    motion = found.points - points
    good = (found.agreement > _FOUND_BY_SEARCH) & frame.contains(found.points)
    # Chance matches scatter; true ones move like another point nearby.
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    alike = np.linalg.norm(motion[:, None] - motion, axis=2) < 1 + 0.15 * apart
    supported = (alike & good & (apart > 2 * reach) & (apart < 10 * reach)).sum(1) >= 2
    return motion, good & ((supported & (good.mean() > 0.1)) | (found.agreement > 0.95))
