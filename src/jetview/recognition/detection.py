"""Finds where known views may lie in a cluttered picture, at several scales.

Each view is a graph whose jets, and colours, have been replaced by the nearest of a few typical
ones. One map of evidence per typical value then serves all views, and sliding a graph over the
picture is a sum of shifted maps.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jetview.arrays import Bytes, Float32, Float64
from jetview.geometry.window import Window
from jetview.graphs.sliding import Templates
from jetview.kernels.bank import GaborBank
from jetview.pictures.layers import object_box
from jetview.pictures.resampling import cut
from jetview.recognition.features import cell_means, opponent, pooled

# How much a true match may differ: in its unit vector of orientations, in the logarithm of its
# brightness, and in its hue.
_EDGE_SPREAD, _BRIGHTNESS_SPREAD, _HUE_SPREAD = 0.35, 0.4, 0.16
_FAINT = 0.04  # an edge weaker than this has no clear orientation
_COLOUR_WEIGHT = 0.7
_CELL, _MOST_VERTICES, _LARGEST = 4, 240, 60
_EDGE_CODES, _COLOUR_CODES = 96, 64
_OVERHANG = 4  # cells by which a view may reach out of the picture
_SIZES = np.geomspace(0.7, 1.4, 7)
_NEUTRAL, _LEVELS_PER_NAT = 40, 25  # of the maps; all vertices of a view must sum within 16 bits


class Pattern(NamedTuple):
    cells: Bytes  # (N, 2): row and column
    edges: Float32  # (N, features)
    colours: Float32  # (N, 3)
    inner: Float32  # (N,): how much of the cell the object covers
    corner: Float64  # of its first cell in the view, in pixel edges


class Sighting(NamedTuple):
    view: int
    size: float  # relative to the view
    corner: Float64  # where the view's own (0, 0) corner falls, in pixel edges


def _edges(channels: Float32, bank: GaborBank) -> Float32:
    """(rows, columns, features): which orientations stand out, whatever the contrast."""
    fine = replace(bank, scales=min(bank.scales, 2), k_max=bank.k_max * bank.ratio)
    cells = np.sqrt(sum(pooled(channel, fine, _CELL, "reflect") ** 2 for channel in channels))
    roots = np.sqrt(cells / max(float(channels[0].mean()), 1e-9)).reshape(
        *cells.shape[:2], -1, bank.orientations
    )
    contrast = (roots - roots.mean(3, keepdims=True)).reshape(cells.shape)
    edges: Float32 = (
        contrast / np.sqrt(np.vecdot(contrast, contrast) + _FAINT**2)[..., None] / _EDGE_SPREAD
    )
    return edges


def _colours(channels: Float32) -> Float32:
    """(rows, columns, 3): brightness and hue, in units of how much other light would change them."""
    means = cell_means(channels.transpose(1, 2, 0), _CELL)
    level = np.maximum(means[..., :1], 0) + 0.05
    colours = np.zeros((*level.shape[:2], 3), np.float32)
    colours[..., :1], colours[..., 1 : len(channels)] = (
        np.log(level) / _BRIGHTNESS_SPREAD,
        means[..., 1:] / level / _HUE_SPREAD,
    )
    return colours


def pattern_of(layers: Float32, bank: GaborBank) -> Pattern:
    box = object_box(layers[-1])
    corner = box[0] - _CELL
    size = np.minimum(np.ceil((box[1] - corner) / _CELL).astype(int) + 1, _LARGEST)
    layers = cut(layers, Window(corner, 1, (_CELL * size[1], _CELL * size[0])))
    channels, covered = opponent(layers), cell_means(layers[-1, :, :, None], _CELL)[..., 0]
    colours = _colours(channels)
    # On a backdrop nearer to the object than black is, the outline does not drown all else.
    channels[0] += (1 - layers[-1]) * np.float32(0.35 * channels[0].sum() / layers[-1].sum())
    cells = np.argwhere(covered >= min(0.3, covered.max()))
    where = tuple(cells.T)
    return Pattern(
        cells.astype(np.uint8),
        _edges(channels, bank)[where],
        colours[where],
        covered[where],
        corner,
    )


def _squared_distances(a: Float32, b: Float32) -> Float32:
    distances: Float32 = np.vecdot(a, a)[:, None] - 2 * a @ b.T + np.vecdot(b, b)
    return distances


def _typical(values: Float32, count: int) -> Float32:
    """By k-means."""
    values = values[np.random.default_rng(0).permutation(len(values))[:10000]]
    codes = values[:count]
    for _ in range(6):
        members = (
            _squared_distances(codes, values).argmin(0) == np.arange(len(codes))[:, None]
        ).astype(np.float32)
        codes = (members @ values + 1e-3 * codes) / (
            members.sum(1, keepdims=True) + np.float32(1e-3)
        )
    return codes


def _evidence(codes: Float32, values: Float32) -> Float32:
    """(codes, cells): the log of how much more like each code a cell is than the picture's average."""
    likeness = np.exp(-0.5 * _squared_distances(codes, values.reshape(-1, values.shape[-1])))
    # The floor bounds what a hidden vertex costs.
    evidence: Float32 = np.log(0.5 + 0.5 * likeness / (likeness.mean(1, keepdims=True) + 0.02))
    return evidence


class Detector:
    def __init__(self, patterns: Sequence[Pattern], bank: GaborBank) -> None:
        some = patterns[:: 1 + len(patterns) // 400]
        self._bank, self._corners = bank, np.array([pattern.corner for pattern in patterns])
        self._edge_codes = _typical(np.concatenate([p.edges for p in some]), _EDGE_CODES)
        self._colour_codes = _typical(
            np.concatenate([p.colours[p.inner >= min(0.9, p.inner.max())] for p in some]),
            _COLOUR_CODES,
        )
        self._is_grey = not self._colour_codes[:, 1:].any()
        coded = [self._coded(pattern) for pattern in patterns]
        self._counts = np.array([len(rows) for rows, _ in coded])
        terms = np.pad(
            np.concatenate([rows for rows, _ in coded]), ((0, 0), (0, 1)), constant_values=1
        )
        self._templates = Templates(terms.astype(np.int32), self._counts)
        self._shares = np.array([share for _, share in coded])

    def _coded(self, pattern: Pattern) -> tuple[Bytes, float]:
        """Rows of code, row and column, and the share of all the view's that they are."""
        edge = _squared_distances(pattern.edges, self._edge_codes).argmin(1)
        colour = len(self._edge_codes) + _squared_distances(
            pattern.colours, self._colour_codes
        ).argmin(1)
        # Colour changes slowly, so every second cell says enough.
        plain = (pattern.inner > 0.9) & (pattern.cells.sum(1) % 2 == 0)
        rows = np.vstack(
            [
                np.column_stack([edge, pattern.cells]),
                np.column_stack([colour, pattern.cells])[plain],
            ]
        )
        kept = np.random.default_rng(0).permutation(len(rows))[:_MOST_VERTICES]
        return rows[np.sort(kept)].astype(np.uint8), len(kept) / len(rows)

    def find(self, layers: Float32, most: int) -> list[Sighting]:
        """The strongest, best first: at most one for each view."""
        levels = [self._slide(layers, size) for size in _SIZES]
        strengths = np.array([strength for strength, _ in levels])
        views = np.argsort(-strengths.max(0))[:most]
        return [
            Sighting(view, _SIZES[level], levels[level][1][view])
            for view, level in zip(views.tolist(), strengths.argmax(0)[views].tolist(), strict=True)
        ]

    def _slide(self, layers: Float32, size: float) -> tuple[Float64, Float64]:
        """Each view's best strength at this size, and its corner."""
        window = Window.whole(layers.shape[1:], 1 / size)
        if min(window.shape) < 2 * _CELL:
            return np.full(len(self._counts), -np.inf), self._corners
        channels = opponent(cut(layers, window))[: 1 if self._is_grey else 3]
        colours, known = _colours(channels), slice(1 if len(channels) == 1 else 3)
        evidence = np.vstack(
            [
                _evidence(self._edge_codes, _edges(channels, self._bank)),
                _COLOUR_WEIGHT * _evidence(self._colour_codes[:, known], colours[..., known]),
            ]
        )
        levels = (_NEUTRAL + _LEVELS_PER_NAT * evidence).clip(0, 135)
        maps = levels.reshape(-1, *colours.shape[:2])
        scores, cells = self._templates.best_places(maps, _NEUTRAL - 10, _OVERHANG, _OVERHANG + 4)
        mean = scores / self._counts - _NEUTRAL
        return mean * np.sqrt(self._counts / self._shares), (_CELL * cells - self._corners) * size
