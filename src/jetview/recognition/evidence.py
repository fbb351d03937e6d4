"""Measures how well a drawn view explains what a picture shows there. `scores.py` weighs the measures."""

import numpy as np

from jetview import _core
from jetview.arrays import Float32, Indices
from jetview.pictures.filters import blur, spread
from jetview.pictures.layers import grey
from jetview.recognition.cells import DARK, DIRECTIONS, edge_planes, is_grey, opponent

Evidence = dict[str, float]
_WHITE_BALANCE = 0.3  # the logarithm of a cast that light alone may give
_PLAIN = 0.02**2  # the energy of detail, relative to the object's brightness, that counts half
_FAINT = 0.05  # likewise, the slope of an outline
_SECTORS = 12


def of_surface(drawn: Float32, seen: Float32) -> Evidence:
    """Inside the outline, which has no say here. Both are layers of one size."""
    inside = ~spread(drawn[-1] < 0.98, 1)
    if inside.sum() < 8:
        inside = drawn[-1] >= 0.5 * drawn[-1].max()
    weight, places = inside.astype(np.float32), np.flatnonzero(inside)
    lumas: Float32 = np.stack([grey(drawn), grey(seen)]) * weight
    lumas /= lumas.sum((1, 2), keepdims=True) / weight.sum() + DARK
    smooth = blur(np.concatenate([lumas, weight[None]]), 5)
    expected, found = blur(lumas - smooth[:2] * (weight / (smooth[2] + 1e-6)))
    products = np.stack([expected * expected, found * found, expected * found])
    own, other, shared = blur(products, 4).reshape(3, -1).take(places, 1)
    # A place counts as far as it has structure, and agrees as far as that is the picture's too.
    structure, agreement = own / (own + _PLAIN), shared / np.sqrt((own + _PLAIN) * (other + _PLAIN))
    texture = float(structure.mean())
    alike = float(np.vdot(structure, agreement) / (np.vdot(structure, structure) + 0.02 * len(own)))
    return {
        "texture": texture,
        "texture_match": alike,
        # That of the places that agree best, which occlusion spares.
        "partial_match": float(np.sort(structure * agreement)[len(own) // 2 :].mean()),
        "texture_conflict": float(np.mean(structure * (agreement < 0.3 * structure))),
        "stray_texture": float(np.mean((1 - structure) * other / (other + 4 * _PLAIN))),
    } | _of_colours(*(_sampled(layers, places) for layers in (drawn, seen)))


def _sampled(layers: Float32, places: Indices) -> Float32:
    colours = blur(layers[:-1]).reshape(len(layers) - 1, -1)
    return np.maximum(colours.take(places[:: 1 + len(places) // 400], 1), 0)


def _of_colours(drawn: Float32, seen: Float32) -> Evidence:
    """Of (colours, N). Light may change all of them alike, within limits."""
    brighter: Float32 = np.log((seen.mean(0) + DARK) / (drawn.mean(0) + DARK))
    exposure = float(np.median(brighter))
    evidence = {
        "exposure": max(abs(exposure) - 0.4, 0),
        "shading": float(np.tanh(3 * np.abs(brighter - exposure)).mean()),
    }
    if is_grey(drawn) or is_grey(seen):
        return evidence
    level: Float32 = seen.mean(0) + DARK
    change = np.log((seen / level + 0.2) / (drawn * np.exp(brighter) / level + 0.2))
    change -= change.mean(0)
    cast = np.median(change, axis=1, keepdims=True)
    size = float(np.linalg.norm(cast))
    rest = change - cast * min(1, _WHITE_BALANCE / (size + 1e-9))
    tints = np.sort(np.tanh(4 * np.square(rest).sum(0)))
    # The partial one is of the places that agree best, which occlusion spares.
    return evidence | {
        "cast": size,
        "tint": float(tints.mean()),
        "partial_tint": float(tints[: 1 + 2 * len(tints) // 3].mean()),
    }


def of_silhouette(drawn: Float32, seen: Float32) -> Evidence:
    """For an object that has been lifted off its backdrop: from two coverages."""
    apart = np.abs(drawn - seen).sum() / np.maximum(drawn, seen).sum()
    return {"silhouette": float(np.log(apart + 0.03))}


def of_outline(coverage: Float32, seen: Float32) -> Evidence:
    """Whether the picture has edges along the drawn outline: on the whole, and all the way round."""
    down, across = np.array(np.gradient(blur(coverage)))
    slope = np.hypot(down, across)
    y, x = np.nonzero(slope >= 0.7 * slope.max())
    normal = np.rint(np.arctan2(down[y, x], across[y, x]) / np.pi * DIRECTIONS).astype(int)
    channels = opponent(seen)
    brightness = float((channels[0] * coverage).sum() / coverage.sum() + DARK)
    edges = np.square(_core.pool_edges(edge_planes(channels), 1, 1, _FAINT * brightness)[y, x])
    along = edges[np.arange(len(y)), normal % DIRECTIONS]
    turn = np.arctan2(y - y.mean(), x - x.mean()) / (2 * np.pi) % 1
    sector = (turn * _SECTORS).astype(int) % _SECTORS
    sectors = np.sort(
        (np.bincount(sector, along, _SECTORS) + 0.5) / (np.bincount(sector, None, _SECTORS) + 1)
    )
    return {
        "outline": float(along.mean()),
        "weak_outline": float(sectors[: _SECTORS // 3].mean()),
        "clutter": float(edges.mean()),
    }
