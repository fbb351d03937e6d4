"""Chooses views that spread over the viewing directions."""

import numpy as np

from jetview.arrays import Float64, Indices

_ROUNDS = 60


def spread_views(towards: Float64, count: int) -> Indices:
    """Up to `count` views, each as far as can be from those before it; repeated poses are left out."""
    chosen = [int(towards[:, 2].argmin())]
    nearness = towards @ towards[chosen[0]]
    while len(chosen) < count and nearness.min() < 1 - 1e-7:
        chosen.append(int(nearness.argmin()))
        nearness = np.maximum(nearness, towards @ towards[chosen[-1]])
    return np.array(chosen)


def place_samples(towards: Float64, count: int, need: Float64 | None = None) -> Indices:
    """`count` of these evenly spread views, closer together where `need` is higher.

    Samples repel each other. Unlike cluster centres they then settle on the edges of the capture,
    so that every other view lies between samples.
    """
    chosen = spread_views(towards, count)
    distance = np.sqrt(np.maximum(2 - 2 * towards @ towards.T, 1e-8))
    if need is not None:
        distance *= (need[:, None] + need) / (2 * need.mean())
    energy = distance**-4.0
    for _ in range(_ROUNDS):
        before = chosen.copy()
        for place, view in enumerate(chosen):
            others = np.delete(chosen, place)
            totals = energy[others].sum(0)
            if totals.min() < totals[view] * (1 - 1e-9):
                chosen[place] = totals.argmin()
        if (before == chosen).all():
            break
    return np.sort(chosen)
