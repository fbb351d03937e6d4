"""Finds where a sequence of pictures has made one full turn."""

import numpy as np

from jetview.arrays import Array, Float32, Indices
from jetview.pictures.layers import grey, unpack

_THUMBNAIL = 64
_SAME = 0.3  # of one step's change


def thumbnail(picture: Array) -> Float32:
    return grey(unpack(picture, max(1, max(picture.shape[:2]) // _THUMBNAIL)))


def _change(a: Float32, b: Float32) -> float:
    return float(np.sqrt(np.mean((a - b) ** 2))) if a.shape == b.shape else np.inf


def is_repeat(first: Float32, second: Float32, before_last: Float32, last: Float32) -> bool:
    """Whether the last picture shows the first again, or the one before it."""
    step = min(_change(first, second), max(_change(before_last, last), _change(before_last, first)))
    return min(_change(last, first), _change(last, before_last)) < _SAME * step


def moving_frames(thumbnails: Float32) -> Indices:
    """All frames but those that repeat the one before, at a pause or from a change of frame rate."""
    steps = np.array([_change(*pair) for pair in zip(thumbnails, thumbnails[1:], strict=False)])
    if not len(steps):
        return np.arange(len(thumbnails))
    # Compression leaves a little change between repeats, and a plain side changes little too.
    return np.flatnonzero(np.r_[True, steps > 0.15 * np.quantile(steps, 0.7)])


def frames_per_turn(thumbnails: Float32) -> float | None:
    """To a fraction of a frame; None if the sequence stops short of a turn."""
    count = len(thumbnails)
    if count < 4:
        return None
    flat = thumbnails.reshape(count, -1)

    def change_at(lag: int) -> float:
        firsts = np.arange(0, count - lag, max(1, (count - lag) // 8))
        return _change(flat[firsts], flat[firsts + lag])

    def step_at(lag: int) -> float:
        firsts = np.arange(0, count - lag, max(1, (count - lag) // 8)).clip(max=count - 2)
        return _change(flat[firsts], flat[firsts + 1])

    changes = np.array([0.0] + [change_at(lag) for lag in range(1, count)])
    has_left = np.maximum.accumulate(changes)
    for lag in range(3, count):
        step, last = step_at(lag), lag == count - 1
        lowest = changes[lag] <= changes[lag - 1] and (last or changes[lag] <= changes[lag + 1])
        if not lowest:
            continue
        if changes[lag] < 0.75 * step or (not last and changes[lag] < 0.12 * has_left[lag]):
            after = step - (changes[lag - 1] - step) if last else changes[lag + 1]
            if changes[lag] < _SAME * step:
                return float(lag)
            return lag + float(np.clip((changes[lag - 1] - after) / (2 * step), -0.5, 0.5))
        if last and changes[lag] < 1.35 * max(step, _change(flat[-2], flat[-1])):
            return float(count)
    return None
