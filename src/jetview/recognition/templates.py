"""A view as terms on rings about its centre: its edges, its colours, and where those must end.

`cpp/recognition/rings.h` lays a picture out likewise.
"""

from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Array, Float32, Float64
from jetview.geometry.window import Window
from jetview.graphs.sliding import Templates
from jetview.pictures.filters import blur, fill_in, spread
from jetview.pictures.resampling import cut
from jetview.recognition.cells import DIRECTIONS, FAINT, colours_of, opponent, shades_of

PALETTE = 4  # colours of an object
_RING_DIRECTIONS = DIRECTIONS // 2
_FIRST_COLOUR = _RING_DIRECTIONS + 2  # after the edges and the two shades
# Contrast beyond the view's own: of the outline, and of a radius in depth.
_OUTLINE, _RELIEF = 0.35, 0.4
_INNER_EDGE, _SHADE = 2.4, 2.2  # how much these are preferred as terms, where the outline has 1
_CALM = 0.3  # the strength of an edge below which a place is expected to have none
_GAP = 1.5  # cells from the outline to the places that should have another colour


class Grain(NamedTuple):
    """How finely views are laid out. The view's radius spans `radius` cells."""

    radius: int
    rings: int
    angles: int
    pixels: int  # across a cell, in which edges are found
    edges: int  # numbers of terms
    inside: int
    outside: int

    @property
    def terms(self) -> int:
        return self.edges + self.inside + self.outside


COARSE, FINE = Grain(7, 8, 32, 3, 60, 24, 12), Grain(12, 14, 64, 2, 120, 48, 24)


def disc_of(coverage: Float32) -> Float64:
    """The x and y of the object's centroid, and the radius that holds nearly all of it."""
    points = np.argwhere(coverage >= 0.5 * coverage.max())[:, ::-1]
    distances = np.hypot(*(points - (centre := points.mean(0))).T)
    rank = int(0.985 * len(distances))
    return np.append(centre, np.partition(distances, rank)[rank] + 1)


def _own_colours(layers: Float32) -> Float32:
    """(N, 3), of some places that are wholly on the object."""
    inside = layers[:, layers[-1] >= 0.95 * layers[-1].max()]
    inside = inside[:, :: 1 + inside.shape[1] // 100]
    return colours_of(opponent((inside / inside[-1])[:, None].copy()))[:, 0].T


def palette_of(views: list[Float32]) -> Float32:
    """(PALETTE, 3): the typical colours of these layers, by k-means."""
    colours = np.concatenate([_own_colours(layers) for layers in views[:: 1 + len(views) // 30]])
    spread = colours - colours.mean(0)
    order = np.argsort(spread @ np.linalg.eigh(spread.T @ spread)[1][:, -1])
    palette = colours[order[((np.arange(PALETTE) + 0.5) / PALETTE * len(order)).astype(int)]]
    for _ in range(8):
        members = _nearest(palette, colours) == np.arange(PALETTE)[:, None]
        palette = (members @ colours + 1e-3 * palette) / (members.sum(1, keepdims=True) + 1e-3)
    return np.asarray(palette, np.float32)


def _nearest(palette: Float32, colours: Float32) -> Array:
    nearest: Array = np.square(colours[:, None] - palette).sum(2).argmin(1)
    return nearest


class _Sketch:
    """A view at the grain's scale, as flat arrays. Terms are (2, N): channels, and pixels."""

    def __init__(self, layers: Float32, relief: Float32, grain: Grain) -> None:
        self._layers, self._grain, half = layers, grain, layers.shape[1] // 2
        self._channels, self._coverage = opponent(layers), layers[-1] / layers[-1].max()
        brightness = max(float(self._channels[0].sum() / layers[-1].sum()), 0.05)
        planes = [self._channels / brightness, _OUTLINE * self._coverage[None], relief]
        edges = _core.pool_edges(np.concatenate(planes), 1, 0, FAINT).reshape(-1, DIRECTIONS)
        self._direction = edges.argmax(1)
        self._strength = edges[np.arange(len(edges)), self._direction]
        self._distance = _core.outline_distance(self._coverage, 1 / grain.pixels).ravel()
        y, x = np.mgrid[-half : half + 1, -half : half + 1].reshape(2, -1) / grain.pixels
        self.places = x + 1j * y  # in cells from the centre

    def edge_terms(self) -> Array:
        """Edges, and places that are lighter or darker than those around them."""
        pixels, slope = self._grain.pixels, np.hypot(*np.gradient(self._coverage)).ravel()
        luma = fill_in(self._channels[:1], self._layers[-1])[0]
        shade = blur(shades_of(luma, pixels), pixels - 1).ravel()
        edges = np.where(self._coverage.ravel() > 0.98, _INNER_EDGE * self._strength**2, 2 * slope)
        weights = np.concatenate([edges, _SHADE * shade**2 * (self._distance < -0.7)])
        chosen = _picked(np.tile(self.places, 2), weights, self._grain.edges)
        is_shade, where = np.divmod(chosen, len(self.places))
        from_radius = self._direction[where] / DIRECTIONS - np.angle(self.places[where]) / np.pi
        direction = np.rint(from_radius * _RING_DIRECTIONS).astype(int) % _RING_DIRECTIONS
        return np.array(
            [np.where(is_shade, _RING_DIRECTIONS + (shade[where] < 0), direction), where]
        )

    def colour_terms(self, palette: Float32) -> Array:
        """Colours inside, some of which must be calm; and outside, where the nearest must end."""
        grain, places, distance = self._grain, self.places, self._distance
        covered = self._coverage.ravel()
        inside = _picked(places, covered**8, grain.inside)
        outside = _picked(places, np.exp(-8 * (distance - _GAP) ** 2), grain.outside)
        rim = min(-1.5, distance[covered > 0.9].max() - 1)
        solid = np.flatnonzero((covered > 0.9) & (distance > rim))
        own = np.r_[inside, solid[abs(places[outside, None] - places[solid]).argmin(1)]]
        channels = self._channels.reshape(len(self._channels), -1)[:, own]
        colours = colours_of(channels / np.maximum(self._layers[-1].ravel()[own], 1e-3)).T
        busy = spread(self._strength.reshape(self._coverage.shape) > _CALM, grain.pixels // 2)
        kinds = np.r_[~busy.ravel()[inside], np.full(grain.outside, 2)]
        channel = _FIRST_COLOUR + _nearest(palette, colours) + PALETTE * kinds
        return np.array([channel, np.r_[inside, outside]])


def template_of(
    layers: Float32, depth: Float32, disc: Float64, palette: Float32, grain: Grain
) -> Array:
    """(terms,) offsets into the rings."""
    half, zoom = (grain.rings + 1) * grain.pixels, grain.radius * grain.pixels / disc[2]
    window = Window.centred(disc[:2], zoom, half)
    shown = cut(layers, window)
    relief = cut(depth[None], window, continued=True) * np.float32(_RELIEF / disc[2])
    sketch = _Sketch(shown, relief, grain)
    channel, where = np.concatenate([sketch.edge_terms(), sketch.colour_terms(palette)], 1)
    where = sketch.places[where]
    ring = np.rint(abs(where)).clip(1, grain.rings) - 1
    angle = np.rint(np.angle(where) / (2 * np.pi) * grain.angles) % grain.angles
    offsets: Array = ((channel * grain.rings + ring) * 2 * grain.angles + angle).astype(np.uint16)
    return offsets


def upright_terms(templates: Array, grain: Grain) -> Templates:
    """The same terms on a grid, whose corner is `grain.rings` cells before the centre. Its maps are
    the edges' DIRECTIONS, then the shades and the colours."""
    rest, angle = np.divmod(templates.ravel().astype(np.int32), 2 * grain.angles)
    channel, ring = np.divmod(rest, grain.rings)
    direction = (2 * angle * DIRECTIONS // grain.angles + 2 * channel) % DIRECTIONS
    maps = np.where(channel < _RING_DIRECTIONS, direction, channel + DIRECTIONS - _RING_DIRECTIONS)
    turn = np.arange(grain.angles) * (2 * np.pi / grain.angles)
    row, column = (np.rint((ring + 1) * f(turn)[angle]) + grain.rings for f in (np.sin, np.cos))
    terms = np.column_stack([maps, row, column, np.ones_like(maps)]).astype(np.int32)
    return Templates(terms, np.full(len(templates), grain.terms))


def fullness_of(coverage: Float32, disc: Float64) -> float:
    """The share of its disc that a view covers."""
    return float(coverage.sum() / (np.pi * disc[2] ** 2))


def calm_share(templates: Array, grain: Grain) -> float:
    """Of the terms inside an object, those that expect no edge."""
    channels = templates[:, grain.edges :][:, : grain.inside] // (grain.rings * 2 * grain.angles)
    return float(np.mean(channels >= _FIRST_COLOUR + PALETTE))


def _picked(places: Array, weights: Array, count: int) -> Array:
    """Evenly around the centre, each place in proportion to its weight."""
    some = np.flatnonzero(weights >= 0.02 * weights.max())
    some = some[np.argsort(np.angle(places[some]))]
    totals = np.cumsum(weights[some] + 1e-9)
    chosen: Array = some[np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])]
    return chosen
