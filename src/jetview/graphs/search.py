"""Matching beyond the reach of one phase step: many starting points, and neighbours that vote."""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Array, Float64, Indices, Jets
from jetview.kernels.backend import Matches
from jetview.kernels.bank import GaborBank
from jetview.kernels.responses import Responses, match

_PAIRS_AT_ONCE = 1 << 15


def search(
    frames: Sequence[Responses],
    frame_of: Indices | None,
    seeds: Float64,
    targets: Jets,
    origins: Float64,
    threads: int = 1,
) -> Matches:
    """Matches each vertex from the best of its (N, K, 2) seeds.

    Seed k must mean a similar motion for vertices of one frame whose `origins` are close. They
    then share their scores, which overrules most false matches.
    """
    (count, tries), bank = seeds.shape[:2], frames[0].bank
    frame_of = np.zeros(count, np.int32) if frame_of is None else frame_of
    scores = np.empty((count, tries), np.float32)
    step = max(1, _PAIRS_AT_ONCE // tries)
    for part in (slice(i, i + step) for i in range(0, count, step)):
        starts, wanted = seeds[part].reshape(-1, 2), targets[part].repeat(tries, 0)
        tried = match(frames, frame_of[part].repeat(tries), starts, wanted, 2, threads=threads)
        drift = np.hypot(*(tried.points - starts).T) / bank.reach
        scores[part] = (
            np.maximum(tried.agreement, 0) ** 3 * (1 - 0.2 * np.minimum(drift, 2))
        ).reshape(-1, tries)
    scores += 1.5 * neighbourhood_mean(scores, origins / (1.6 * bank.reach), frame_of)
    best = seeds[np.arange(count), scores.argmax(1)]
    return match(frames, frame_of, best, targets, 3, threads=threads)


def neighbourhood_mean(values: Array, places: Float64, group: Indices) -> Array:
    """Each row's mean with the rows of its group in the 3 x 3 unit cells around its place."""
    cells = np.floor(places - places.min(0)).astype(np.int64) + 1
    width, height = cells.max(0) + 2
    keys, own = np.unique((group * height + cells[:, 1]) * width + cells[:, 0], return_inverse=True)
    order = np.argsort(own, kind="stable")
    counted = np.column_stack([values, np.ones(len(values), values.dtype)])
    sums = np.add.reduceat(counted[order], np.searchsorted(own[order], np.arange(len(keys))))
    around = np.zeros_like(sums)
    for offset in (dy * width + dx for dy in (-1, 0, 1) for dx in (-1, 0, 1)):
        other = np.minimum(np.searchsorted(keys, keys + offset), len(keys) - 1)
        around += sums[other] * (keys[other] == keys + offset)[:, None]
    means: Array = (around[:, :-1] / around[:, -1:])[own]
    return means


def disc_offsets(radius: float, bank: GaborBank) -> Float64:
    """(K, 2): a hexagonal pattern close enough that every point of the disc is within reach of one."""
    pitch = 1.15 * bank.reach
    steps = np.arange(-int(1.2 * radius / pitch) - 1, int(1.2 * radius / pitch) + 2)
    row, column = np.meshgrid(steps, steps)
    offsets: Float64 = pitch * np.column_stack(
        [(column + row % 2 / 2).ravel(), row.ravel() * 0.866]
    )
    within: Float64 = offsets[np.hypot(*offsets.T) <= radius + 0.3 * pitch]
    return within
