"""Finds where a sequence of pictures has made one full turn."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jetview.arrays import Array, Float32, Float64, Indices
from jetview.pictures.layers import grey, unpack

_THUMBNAIL = 48
_SAME = 0.3  # of one step's change
_OPEN = 2.5  # likewise
_PAUSE = 0.15  # likewise
# Repeats in a row, and rows of them, that pad a frame rate.
_LONGEST_PADDING, _FEWEST_PADDINGS = 2, 3
_WHOLE = 0.07  # of a frame: a period this near a whole number is one, but for noise
_PAIRS = 12  # of frames, that are compared at each lag
# Mismatches, as shares of the change between unrelated poses.
_CERTAIN, _PLAUSIBLE = 0.12, 0.2


class _Return(NamedTuple):
    """A lag at which the pictures come round again."""

    period: float
    mismatch: float  # what a shift by part of a frame does not explain


def thumbnail(picture: Array) -> Float32:
    return grey(unpack(picture, max(1, max(picture.shape[:2]) // _THUMBNAIL)))


def _change(a: Float32, b: Float32) -> float:
    return float(np.sqrt(np.mean((a - b) ** 2))) if a.shape == b.shape else np.inf


def is_repeat(first: Float32, second: Float32, before_last: Float32, last: Float32) -> bool:
    """Whether the last picture shows the first again, or the one before it."""
    step = min(_change(first, second), max(_change(before_last, last), _change(before_last, first)))
    return min(_change(last, first), _change(last, before_last)) < _SAME * step


def is_open(first: Float32, second: Float32, before_last: Float32, last: Float32) -> bool:
    """Whether the last picture is clearly more than a step from the first."""
    return _change(last, first) > _OPEN * max(_change(first, second), _change(before_last, last))


def moving_frames(thumbnails: Float32, times: Float64) -> tuple[Indices, Float64]:
    """The frames that do not repeat the one before, and for how long the table has turned at each.

    A pause does not count. Repeats that only pad the frame rate do, shared among the steps nearby.
    """
    steps = np.array([_change(*pair) for pair in pairwise(thumbnails)])
    # Compression leaves a little change between repeats, and a plain side changes little too.
    least = _PAUSE * np.quantile(steps, 0.8) if len(steps) else 0
    moving = np.flatnonzero(np.r_[True, steps > least])
    intervals, repeats = np.diff(times)[moving[1:] - 1], np.diff(moving) - 1
    padded = np.flatnonzero((repeats > 0) & (repeats <= _LONGEST_PADDING))
    if len(padded) >= _FEWEST_PADDINGS:
        usual_gap = int(np.ceil(np.median(np.diff(padded))))
        padding = np.diff(times[moving]) - intervals
        for last, step in pairwise([-1, *padded.tolist()]):
            count = step - last if last >= 0 and step - last <= usual_gap + 1 else usual_gap
            intervals[max(step + 1 - count, 0) : step + 1] += padding[step] / count
        if len(intervals) - step <= usual_gap + 1:  # the video ends before its next repeat
            intervals[step + 1 :] += padding[step] / usual_gap
    return moving, np.r_[0, intervals.cumsum()]


def time_per_turn(thumbnails: Float32, times: Float64) -> float | None:
    """None if the sequence stops short of a turn."""
    intervals = np.diff(times)
    ticks = np.linspace(0, times[-1], 1 + round(times[-1] / np.quantile(intervals, 0.8)))
    places = np.interp(ticks, times, np.arange(len(times)))
    before = np.minimum(places.astype(int), len(times) - 2)
    share = (places - before).astype(np.float32)[:, None, None]
    steady = thumbnails[before] * (1 - share) + thumbnails[before + 1] * share
    period = _frames_per_turn(steady)
    if period == len(steady):  # the end joins the start
        return float(times[-1] + np.median(intervals[-3:]))
    return period and period * float(ticks[1])


def _frames_per_turn(thumbnails: Float32) -> float | None:
    """To a fraction of a frame; None if the sequence stops short of a turn.

    A nearly symmetric object almost comes back after part of a turn, so a doubtful return gives
    way to a much better one, and to an end that joins the start.
    """
    if len(thumbnails) < 5:
        return None
    count, joined = len(thumbnails), _end_joins_start(thumbnails)
    # The last frame of a loop is close to the first without being a return to it.
    returns = [
        found for found in _returns(thumbnails) if not (joined and found.period > count - 1.5)
    ]
    best = min((found.mismatch for found in returns), default=np.inf)
    if joined and best > _CERTAIN:
        return float(count)
    if best > _PLAUSIBLE:
        return None
    return next(found.period for found in returns if found.mismatch <= max(_CERTAIN, 1.5 * best))


def _end_joins_start(frames: Float32) -> bool:
    """Whether the last frame is more like one step before the first than like none or two."""
    one, two = (
        [_change(frames[0], frames[n]), _change(frames[-1], frames[-1 - n])] for n in (1, 2)
    )
    # The change per step varies around the turn, so each bound takes the more lenient end.
    return 0.6 * min(one) < _change(frames[-1], frames[0]) < (max(one) + max(two)) / 2


def _returns(frames: Float32) -> Iterator[_Return]:
    count = len(frames)
    changes = [_change(frames[: count - lag][::n], frames[lag::n]) for lag, n in _strides(count)]
    farthest = np.maximum.accumulate(changes)
    for lag, stride in _strides(count):
        if lag >= 4 and changes[lag] <= min(*changes[lag - 1 : lag + 2], 0.8 * farthest[lag]):
            period, miss = _refined(frames, lag, np.arange(0, count - lag, stride))
            yield _Return(period, miss / farthest[lag])


def _strides(count: int) -> Iterator[tuple[int, int]]:
    """Each lag, with the stride that leaves a few pairs of frames so far apart."""
    return ((lag, math.ceil((count - lag) / _PAIRS)) for lag in range(count))


def _refined(frames: Float32, lag: int, firsts: Indices) -> tuple[float, float]:
    """The period within half a frame of `lag`, and the change that this does not explain.

    The squared change at a lag near the period is the unexplained part plus that of a turn by the
    rest. The latter grows as a power of the angle, which steps of one and two frames show.
    """

    def squared(starts: Indices, apart: int) -> float:
        return _change(frames[starts], frames[starts + apart]) ** 2

    inner = firsts[firsts + lag + 1 < len(frames)]
    later = len(inner) > 0 and squared(inner, lag + 1) < squared(inner, lag - 1)
    firsts, side = (inner, 1) if later else (firsts, -1)
    miss, beside = squared(firsts, lag), squared(firsts, lag + side)
    step = (squared(firsts, 1) + squared(firsts + lag, side)) / 2
    power = np.clip(np.log2(squared(firsts, 2) / squared(firsts, 1)), 1, 2)
    parts = np.linspace(-0.5, 0.5, 51)
    growth = step * ((1 - parts) ** power - np.abs(parts) ** power)
    part = float(parts[np.abs(growth - (beside - miss)).argmin()])
    unexplained = math.sqrt(max(0.0, miss - step * abs(part) ** power))
    return lag + side * part * (abs(part) > _WHOLE), unexplained
