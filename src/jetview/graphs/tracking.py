"""`track`: points through frames without cameras, predicted by their velocity or searched for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from jetview import arguments as check
from jetview.arrays import Array, ArrayLike, Bools, Float32, Float64, Indices
from jetview.geometry.window import Window
from jetview.graphs.search import disc_offsets
from jetview.graphs.tracker import VertexTracker
from jetview.kernels.backend import Matches, border_mode
from jetview.kernels.bank import GaborBank, job_bank
from jetview.kernels.responses import Responses
from jetview.pictures.colour import full_scale
from jetview.pictures.layers import grey, unpack
from jetview.threads import thread_count

_SEARCH_RADIUS, _LEVEL_FACTOR, _SMALLEST_LEVEL = 48, 4, 64
_SEARCHERS = 256  # vertices that search; the others follow the nearest that succeeded
_FOUND_BY_SEARCH = 0.8  # more tries need more evidence
_SUSPECT = 0.8  # agreement below which another place is tried
_SHARE_FAILING = 0.25  # above which the frames are searched
_FLAT = 2e-4  # of the first frame's range; weaker jets are rounding errors


@dataclass(frozen=True, eq=False)
class Tracks:
    """Points through F frames. A lost point stays lost; its later positions are only guesses."""

    points: Float64  # (F, N, 2)
    valid: Bools  # (F, N)
    confidence: Float32  # (F, N): phase agreement times how well both axes are fixed; 0 if lost


def track(
    frames: Iterable[ArrayLike],
    points: ArrayLike,
    threads: int | None = None,
    bank: GaborBank | None = None,
    mode: str = "reflect",
) -> Tracks:
    """Follows (N, 2) points of the first frame through grey frames, each frame's jets being the
    next target. `frames` is (F, H, W) or any iterable of (H, W) images.

    A point is lost when it leaves the frame, lies on a flat patch, or its phases no longer agree.
    Motion beyond one phase step is found by prediction and by a coarse-to-fine search.
    """
    start, bank, threads = check.as_point_rows(points), job_bank(bank), thread_count(threads)
    responses = (Responses(bank, image, border_mode(mode), threads) for image in _images(frames))
    if (first := next(responses, None)) is None:
        raise ValueError("frames is empty")
    tracker = VertexTracker.starting_in(first, start, threads)
    floor = _noise_floor(first.image)
    tracker.valid = first.contains(start) & (np.linalg.norm(tracker.jets, axis=1) > floor)
    conditioning = bank.kernels.displacement(tracker.jets, tracker.jets, threads)[1]
    rows = [(start, tracker.valid, np.clip(conditioning, 0, 1) * tracker.valid)]
    rows += [
        (tracker.points, tracker.valid, confidence)
        for confidence in follow(tracker, responses, threads, first)
    ]
    return Tracks(*(np.array(column) for column in zip(*rows, strict=True)))


def follow(
    tracker: VertexTracker,
    frames: Iterable[Responses],
    threads: int,
    previous: Responses | None = None,
) -> Iterator[Float32]:
    """Advances the tracker by one frame for each item, which is its vertices' confidence there."""
    floor = _noise_floor(previous.image) if previous else 0.0
    for frame in frames:
        floor = floor or _noise_floor(frame.image)
        # Small motions need no prediction, and jitter would only be doubled by it.
        velocity = tracker.velocity * tracker.valid[:, None]
        guesses = [tracker.points, tracker.points + velocity]
        if np.abs(velocity).max(initial=0) > 0.75 * frame.bank.reach:
            guesses.reverse()
        found = tracker.seek([frame], guesses[0], threads=threads)
        if (tracker.valid & (found.agreement < _SUSPECT)).any():
            _rescue(tracker, previous, frame, guesses[1], found, threads)
        tracker.accept(found, plausible=(found.strength > floor) & frame.contains(found.points))
        yield np.clip(found.agreement * found.conditioning, 0, 1) * tracker.valid
        previous = frame


def _noise_floor(image: Array) -> float:
    low, high = float(image.min()), float(image.max())
    return max(_FLAT * (high - low), 1e-6 * abs(high)) / full_scale(image)


def _coarser(frame: Responses, threads: int) -> Responses:
    image = grey(unpack(frame.image[..., None], _LEVEL_FACTOR))
    return Responses(frame.bank, image, frame.mode, threads)


def _images(frames: Iterable[ArrayLike]) -> Iterator[Array]:
    if isinstance(frames, np.ndarray):
        check.check_image_shape(frames.shape, "frames")
    shape = None
    for number, frame in enumerate(frames):
        images, lead = check.as_images(frame, f"frame {number}")
        if lead:
            raise ValueError(f"frame {number} must have shape (H, W), got {np.shape(frame)}")
        if shape not in (None, images.shape[1:]):
            raise ValueError(
                f"frame {number} has shape {images.shape[1:]}, but frame 0 has {shape}"
            )
        shape = images.shape[1:]
        yield images[0]


def _rescue(
    tracker: VertexTracker,
    previous: Responses | None,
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
    motion, success = _wide_search(scouts, previous, frame, threads)
    leaders, motion = points[searchers[success]], motion[success]
    if len(leaders):
        parts = np.array_split(points[which], len(which) // 4096 + 1)
        nearest = np.concatenate([((p[:, None] - leaders) ** 2).sum(2).argmin(1) for p in parts])
        retry(which, points[which] + motion[nearest])


def _wide_search(
    scouts: VertexTracker, previous: Responses | None, frame: Responses, threads: int
) -> tuple[Float64, Bools]:
    """Each point's motion, and whether it was found: at this level, or else at a coarser one."""
    bank, points = frame.bank, scouts.points

    def around(centres: Float64, radius: float) -> tuple[Float64, Bools]:
        seeds = centres[:, None] + disc_offsets(radius, bank)
        found = scouts.seek([frame], seeds, threads=threads)
        motion = found.points - points
        good = (found.agreement > _FOUND_BY_SEARCH) & frame.contains(found.points)
        # Chance matches scatter; true ones move like another point nearby.
        apart = np.linalg.norm(points[:, None] - points, axis=2)
        alike = np.linalg.norm(motion[:, None] - motion, axis=2) < 1 + 0.15 * apart
        nearby = (apart > 2 * bank.reach) & (apart < 10 * bank.reach)
        supported = (alike & good & nearby).sum(1) >= 2
        return motion, good & ((supported & (good.mean() > 0.1)) | (found.agreement > 0.95))

    motion, success = around(points, _SEARCH_RADIUS)
    if (
        previous
        and success.mean() < 0.5
        and min(frame.image.shape) >= _LEVEL_FACTOR * _SMALLEST_LEVEL
    ):
        before = _coarser(previous, threads)
        places = Window.reduced(frame.shape, _LEVEL_FACTOR).to_window(points)
        coarse_scouts = VertexTracker.starting_in(before, places, threads)
        coarse, held = _wide_search(coarse_scouts, before, _coarser(frame, threads), threads)
        if held.any():
            refined, good = around(points + _LEVEL_FACTOR * coarse, bank.reach)
            better = good & held & ~success
            motion[better], success = refined[better], success | better
    return motion, success
