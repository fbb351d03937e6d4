"""`Tracker` and `track`: points through frames without cameras.

Jets search for motion that is too large to follow; the core then places each point by the pixels
around it where it started.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview import arguments as check
from jetview.arrays import AnyArray, Array, ArrayLike, Bools, Bytes, Float32, Float64, Indices
from jetview.graphs.search import disc_offsets, search
from jetview.kernels import foreign
from jetview.kernels.backend import Mode, border_mode
from jetview.kernels.bank import GaborBank, job_bank
from jetview.kernels.responses import Responses
from jetview.threads import thread_count

MAX_POINTS = 1 << 22
_AT_REST = np.array([1.0, 0, 0, 1, 1])  # a pose after x and y: the linear map by rows, and the gain
_SPOILT_FRAMES = 5  # in a row that may show none of the points, before all are given up
# The search: how many points take part, the longest side that it works at, and its radius there.
_SEARCHERS, _SEARCH_SIDE, _SEARCH_RADIUS = 12, 160, 56
_FOUND, _SURE = 0.7, 0.93  # phase agreement that is worth a try, and that chance does not reach


@dataclass(frozen=True, eq=False)
class Tracks:
    """Points in one frame or, along a first axis, in many. Where a point is not valid, its
    position is only a guess."""

    points: Float64  # (..., N, 2)
    valid: Bools  # (..., N)
    confidence: Float32  # (..., N): correlation times how well both axes are fixed; 0 if lost
    deformation: Float32  # (..., N, 2, 2): the linear map of (x, y) offsets since the point started


class _Sought(NamedTuple):
    """The points that have not been given up."""

    rows: Indices
    poses: Float64
    velocity: Float64
    missed: Indices  # frames in a row
    renewals: Bytes  # what the core would rather compare each with; 0 for no change

    @classmethod
    def starting(cls, first_row: int, places: Float64) -> "_Sought":
        count = len(places)
        poses, rows = np.empty((count, 7)), np.arange(first_row, first_row + count)
        poses[:, :2], poses[:, 2:] = places, _AT_REST
        return cls(
            rows, poses, np.zeros((count, 2)), np.zeros(count, np.intp), np.zeros(count, np.uint8)
        )


class Tracker:
    """Follows (N, 2) points of a grey frame through frames that are given one at a time.

    Each point is matched with how it looked where it started, under its own turn, zoom, shear and
    lighting, so errors do not add up. It is lost when it leaves the frame, is covered or no longer
    fits, and is then sought for `patience` more frames. Blank frames lose no points, nor do up to
    five frames in a row that show none of them.

    `search` is how far, in pixels, a point may be from its guess or its last position; by default
    there is no limit. `bank` and `mode` are those of the jets that search for large motion.
    """

    def __init__(
        self,
        frame: AnyArray,
        points: ArrayLike = (),
        search: float | None = None,
        patience: int = 0,
        threads: int | None = None,
        bank: GaborBank | None = None,
        mode: Mode = "reflect",
    ) -> None:
        self._bank, self._mode, self._threads = (
            job_bank(bank),
            border_mode(mode),
            thread_count(threads),
        )
        self._search = (
            math.inf if search is None else check.number_within(search, "search", 0, math.inf)
        )
        self._patience = check.whole_number(patience, "patience", 0)
        self._kind, self._number, self._spoilt = foreign.token(frame), 0, 0
        image = check.as_image(foreign.fetched(frame, "frame 0"), "frame 0")
        self._shape = image.shape
        # The latest frame, and the latest in which points were found.
        self._frame = self._before = self._read(image)
        self._poses, self._confidence = np.empty((0, 7)), np.empty(0, np.float32)
        self._references = _core.References()
        self._sought = _Sought.starting(0, np.empty((0, 2)))
        self.add(points)

    def __len__(self) -> int:
        return len(self._poses)

    @property
    def tracks(self) -> Tracks:
        """Every point that was ever added, in the latest frame."""
        tracks: Tracks = foreign.like(self._kind, _as_tracks(self._poses, self._confidence))
        return tracks

    @property
    def points(self) -> Float64:
        return self.tracks.points

    @property
    def valid(self) -> Bools:
        return self.tracks.valid

    @property
    def confidence(self) -> Float32:
        return self.tracks.confidence

    @property
    def deformation(self) -> Float32:
        return self.tracks.deformation

    def add(self, points: ArrayLike) -> Indices:
        """Starts more points in the latest frame, and returns their rows."""
        places = check.as_point_rows(foreign.fetched(points, "points"))
        check.whole_number(len(self) + len(places), "the number of points", 0, MAX_POINTS)
        references, confidence = self._frame.references(places)
        old, new = self._sought, _Sought.starting(len(self), places)
        if self._before is not self._frame and confidence.any():  # a new scene, not a spoilt frame
            self._before, self._spoilt = self._frame, 0
            old = old._replace(missed=old.missed + 1, renewals=0 * old.renewals)
        self._poses = np.concatenate([self._poses, new.poses])
        self._confidence = np.concatenate([self._confidence, confidence])
        kept = np.flatnonzero(np.concatenate([old.missed <= self._patience, confidence > 0]))
        self._sought = _Sought._make(
            np.concatenate(pair)[kept] for pair in zip(old, new, strict=True)
        )
        self._references = self._references.chosen(kept, references)
        return new.rows.copy()

    def update(self, frame: AnyArray, guess: ArrayLike | None = None) -> Tracks:
        """Moves on to `frame`. `guess` has each point's expected position there, or NaN for none."""
        self._advance(frame, guess)
        return self.tracks

    def _advance(self, frame: AnyArray, guess: ArrayLike | None = None) -> None:
        name = f"frame {self._number + 1}"
        image = check.as_image(foreign.fetched(frame, name), name)
        if image.shape != self._shape:
            raise ValueError(f"{name} has shape {image.shape}, but frame 0 has {self._shape}")
        guesses, bases = self._predictions(guess)
        self._frame, sought = self._read(image, name), self._sought
        self._number += 1
        self._confidence = np.zeros(len(self), np.float32)
        if self._frame.range == 0 or not len(sought.rows):
            return
        if sought.renewals.any():
            self._references = self._references.renewed(self._before, sought.poses, sought.renewals)
            sought.renewals[:] = 0
        poses, confidence, renewals = self._find(guesses, bases)
        found = confidence > 0
        if not found.any() and self._spoilt < _SPOILT_FRAMES:
            self._spoilt += 1
            return
        self._before, self._spoilt = self._frame, 0
        self._poses = self._poses.copy()
        self._poses[sought.rows], self._confidence[sought.rows] = poses, confidence
        velocity = poses[:, :2] - sought.poses[:, :2]
        self._sought = _Sought(
            sought.rows, poses, velocity, (sought.missed + 1) * ~found, renewals * found
        )
        if not (kept := self._sought.missed <= self._patience).all():
            self._sought = _Sought._make(column[kept] for column in self._sought)
            self._references = self._references.chosen(np.flatnonzero(kept))

    @staticmethod
    def _read(image: Array, name: str = "frame 0") -> _core.Frame:
        try:
            return _core.Frame(image[None])
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None

    def _predictions(self, guess: ArrayLike | None) -> tuple[Float64, Float64]:
        """Where the points are expected, and where their search ranges are centred."""
        last = self._sought.poses[:, :2]
        onward = last + self._sought.velocity
        if guess is None:
            return onward, last.copy()
        given = check.as_points(foreign.fetched(guess, "guess"), "guess")
        if given.shape not in ((len(self), 2), (len(self), 1, 2)) or np.isinf(given).any():
            raise ValueError(
                f"guess must have a finite or NaN (x, y) for each of the {len(self)} points, "
                f"got shape {given.shape}"
            )
        given = given.reshape(-1, 2)[self._sought.rows]
        missing = np.isnan(given).any(1, keepdims=True)
        return np.where(missing, onward, given), np.where(missing, last, given)

    def _find(self, guesses: Float64, bases: Float64) -> tuple[Float64, Float32, Bytes]:
        frames, poses = (self._before, self._frame), self._sought.poses
        find = partial(self._references.find, *frames, poses, guesses, bases, self._search)
        found = find(None, False, self._threads) or find(*self._hints(bases), self._threads)
        assert found is not None
        return found

    def _hints(self, bases: Float64) -> tuple[Float64, bool]:
        """Rows of a place and where jets find it again in reduced frames; and whether most are sure."""
        radius = min(self._search, max(self._shape))
        halvings = min(max(self._shape) / _SEARCH_SIDE, max(radius, 1) / _SEARCH_RADIUS)
        size = 1 << max(0, math.ceil(math.log2(halvings)))
        reduction = size * np.eye(2, 3), [-(-side // size) for side in self._shape]
        before, now = (
            Responses(self._bank, frame.resampled(*reduction), self._mode)
            for frame in (self._before, self._frame)
        )
        some = slice(None, None, -(-len(bases) // _SEARCHERS))
        places = np.clip(self._sought.poses[some, :2] / size, 0, before.shape[::-1])
        offsets = disc_offsets(min(radius / size, _SEARCH_RADIUS), self._bank)
        found = search(
            [now], None, bases[some, None] / size + offsets, before.jets(places, 1), places
        )
        hints = size * np.hstack([places, found.points])[found.agreement > _FOUND]
        return hints, bool(np.median(found.agreement) > _SURE)


def _as_tracks(poses: Float64, confidence: Float32) -> Tracks:
    deformation = poses[..., 2:6].astype(np.float32).reshape(*poses.shape[:-1], 2, 2)
    return Tracks(poses[..., :2].copy(), confidence > 0, confidence.copy(), deformation)


def track(
    frames: Iterable[AnyArray],
    points: ArrayLike,
    threads: int | None = None,
    bank: GaborBank | None = None,
    mode: Mode = "reflect",
    search: float | None = None,
    patience: int = 0,
) -> Tracks:
    """A `Tracker`'s results for all `frames`, which are (F, H, W) or any iterable of (H, W) images."""
    if hasattr(frames, "shape"):
        check.check_image_shape(tuple(frames.shape), "frames")
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        raise ValueError("frames is empty")
    tracker = Tracker(first, points, search, patience, threads, bank, mode)
    rows = [(tracker._poses, tracker._confidence)]
    for frame in frames:
        tracker._advance(frame)
        rows.append((tracker._poses, tracker._confidence))
    tracks: Tracks = foreign.like(first, _as_tracks(*map(np.array, zip(*rows, strict=True))))
    return tracks
