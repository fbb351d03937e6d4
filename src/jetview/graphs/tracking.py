"""Tracks points through a sequence of frames by the phases of their jets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jetview.arrays import Array, ArrayLike, Bools, Float32, Float64, Indices, Jets
from jetview.graphs.graph import rescale
from jetview.graphs.search import AGREEMENT, RIDGE, disc_offsets, search
from jetview.kernels import arguments as check
from jetview.kernels.backend import Matches
from jetview.kernels.bank import GaborBank, job_bank
from jetview.kernels.threads import thread_count
from jetview.pictures.layers import grey, unpack

_ROUNDS = 3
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


class Step(NamedTuple):
    points: Float64
    jets: Jets
    valid: Bools
    confidence: Float32


class _Frame:
    def __init__(self, image: Array, bank: GaborBank, mode: str, threads: int) -> None:
        self.image, self.bank, self.mode, self.threads = image, bank, mode, threads
        self.responses = bank.kernels.respond(image[None], mode, threads)

    def jets(self, points: Float64) -> Jets:
        kernels, ready = self.bank.kernels, self.responses[0]
        jets: Jets = kernels.jets(self.image[None], self.mode, points[None], ready, self.threads)[0]
        return jets

    def match(self, guesses: Float64, targets: Jets) -> Matches:
        view = np.zeros(len(guesses), np.int32)
        return self.bank.kernels.match(
            self.responses, view, guesses, targets, _ROUNDS, RIDGE, self.threads
        )

    def holds(self, points: Float64) -> Bools:
        x, y = points.T
        height, width = self.image.shape
        inside: Bools = (np.minimum(x, y) >= -0.5) & (x <= width - 0.5) & (y <= height - 0.5)
        return inside

    def noise_floor(self) -> float:
        white = np.iinfo(self.image.dtype).max if self.image.dtype.kind == "u" else 1
        low, high = float(self.image.min()), float(self.image.max())
        return max(_FLAT * (high - low), 1e-6 * abs(high)) / white

    def reduced(self) -> "_Frame":
        image = grey(unpack(self.image[..., None], _LEVEL_FACTOR))
        return _Frame(image, self.bank, self.mode, self.threads)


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
    start = check.as_point_rows(points)
    steps = follow(frames, start, None, None, job_bank(bank), mode, thread_count(threads))
    rows = [(step.points, step.valid, step.confidence) for step in steps]
    if not rows:
        raise ValueError("frames is empty")
    return Tracks(*(np.array(column) for column in zip(*rows, strict=True)))


def follow(
    frames: Iterable[ArrayLike],
    points: Float64,
    jets: Jets | None,
    valid: Bools | None,
    bank: GaborBank,
    mode: str,
    threads: int,
) -> Iterator[Step]:
    """The state at each frame. Without `jets`, the points start in the first frame, not before it."""
    velocity, previous, floor = np.zeros_like(points), None, 0.0
    valid = np.ones(len(points), bool) if valid is None else valid
    for image in _images(frames):
        frame = _Frame(image, bank, check.border_mode(mode), threads)
        floor = floor or frame.noise_floor()
        if jets is None:
            jets = frame.jets(points)
            valid = frame.holds(points) & (np.linalg.norm(jets, axis=1) > floor)
            confidence = bank.kernels.displacement(jets, jets, threads)[1]
        else:
            # Small motions need no prediction, and jitter would only be doubled by it.
            guesses = [points, points + velocity]
            if np.abs(velocity).max(initial=0) > 0.75 * bank.reach:
                guesses.reverse()
            found = frame.match(guesses[0], jets)
            if (valid & (found.agreement < _SUSPECT)).any():
                _rescue(previous, frame, points, guesses[1], jets, valid, found)
            holds = (found.agreement >= AGREEMENT) & (found.strength > floor)
            valid = valid & holds & frame.holds(found.points)
            velocity = (found.points - points) * valid[:, None]
            points, jets, confidence = (
                found.points,
                found.jets,
                found.agreement * found.conditioning,
            )
        yield Step(points, jets, valid, np.clip(confidence, 0, 1) * valid)
        previous = frame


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
    previous: _Frame | None,
    frame: _Frame,
    points: Float64,
    other_guesses: Float64,
    targets: Jets,
    valid: Bools,
    found: Matches,
) -> None:
    """Improves `found` in place for the valid points that did not match."""

    def retry(which: Indices, guesses: Float64) -> None:
        again = frame.match(guesses, targets[which])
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
    motion, success = _wide_search(previous, frame, points[searchers], targets[searchers])
    leaders, motion = points[searchers[success]], motion[success]
    if len(leaders):
        parts = np.array_split(points[which], len(which) // 4096 + 1)
        nearest = np.concatenate([((p[:, None] - leaders) ** 2).sum(2).argmin(1) for p in parts])
        retry(which, points[which] + motion[nearest])


def _wide_search(
    previous: _Frame | None, frame: _Frame, points: Float64, targets: Jets
) -> tuple[Float64, Bools]:
    """Each point's motion, and whether it was found: at this level, or else at a coarser one."""
    bank = frame.bank
    zeros: Any = np.zeros(len(points), np.int32)

    def around(centres: Float64, radius: float) -> tuple[Float64, Bools]:
        seeds = centres[:, None] + disc_offsets(radius, bank)
        found = search(bank, frame.responses, zeros, seeds, targets, points, zeros, frame.threads)
        motion = found.points - points
        good = (found.agreement > _FOUND_BY_SEARCH) & frame.holds(found.points)
        # Chance matches scatter; true ones move like another point nearby.
        apart = np.linalg.norm(points[:, None] - points, axis=2)
        alike = np.linalg.norm(motion[:, None] - motion, axis=2) < 1 + 0.15 * apart
        supported = (alike & good & (apart > 2 * bank.reach) & (apart < 10 * bank.reach)).sum(
            1
        ) >= 2
        return motion, good & ((supported & (good.mean() > 0.1)) | (found.agreement > 0.95))

    motion, success = around(points, _SEARCH_RADIUS)
    if (
        previous
        and success.mean() < 0.5
        and min(frame.image.shape) >= _LEVEL_FACTOR * _SMALLEST_LEVEL
    ):
        small, places = previous.reduced(), rescale(points, 1 / _LEVEL_FACTOR)
        coarse, held = _wide_search(small, frame.reduced(), places, small.jets(places))
        if held.any():
            refined, good = around(points + _LEVEL_FACTOR * coarse, bank.reach)
            better = good & held & ~success
            motion[better], success = refined[better], success | better
    return motion, success
