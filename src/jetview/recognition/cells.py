"""What a search reads of a picture: for each small cell, the directions of its edges and its colour."""

from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Array, Bytes, Float32, Indices
from jetview.geometry.window import Window
from jetview.pictures.filters import blur
from jetview.pictures.layers import grey
from jetview.pictures.resampling import cut

DIRECTIONS = 16  # of normals, in half a turn
LEVELS = 100  # of perfect evidence
FAINT = 0.045  # of the mean brightness: the slope per pixel at which an edge counts half
CHROMA_GAIN = 1.9  # by which an edge of colour counts more than one of luma
_EDGE_FLOOR = 0.4  # the level without an edge
_CLUTTER = 0.3  # the share of all directions' mean that is taken off each
_SHADE_WEIGHT, _FAINT_SHADE, _SHADE_BLUR = 0.6, 0.1, 3
# A cell's colour bin also says how many edges it has, in steps up to this mean over directions.
BUSY_LEVELS, _BUSY = 4, 0.4
# By how much other light changes a colour: the logarithm of its brightness, and its hue.
_BRIGHTNESS_SPREAD, _HUE_SPREAD = 0.55, 0.13
DARK = 0.06  # levels below this are mostly noise
_LOWEST, _BINS, _BIN_WIDTH = np.array([-5.6, -8.4, -8.4]), (10, 25, 25), 0.7  # in spreads


class Cells(NamedTuple):
    window: Window  # whose pixels are the cells
    edges: Bytes  # (rows, columns, DIRECTIONS)
    shades: Bytes  # (rows, columns, 2): how much lighter and how much darker than around
    colours: Array  # (rows, columns): BUSY_LEVELS for each of `COLOUR_BINS`, or UNSEEN


COLOUR_BINS = (np.indices(_BINS).reshape(3, -1).T * _BIN_WIDTH + _LOWEST).astype(np.float32)
UNSEEN = len(COLOUR_BINS) * BUSY_LEVELS


def opponent(layers: Float32) -> Float32:
    """Luma and, for colour, red against green and yellow against blue."""
    if len(layers) == 2:
        return layers[:1].copy()
    red, green, blue, _ = layers
    return np.stack([grey(layers), red - green, (red + green) / 2 - blue])


def is_grey(colours: Float32) -> bool:
    """Also if one channel has been saved as three."""
    return len(colours) == 1 or bool(
        np.array_equal(colours[0], colours[1]) and np.array_equal(colours[1], colours[2])
    )


def edge_planes(channels: Float32) -> Float32:
    gains = np.array([1, CHROMA_GAIN, CHROMA_GAIN], np.float32)
    return channels * gains[: len(channels), None, None]


def colours_of(channels: Float32) -> Float32:
    """(3, ...) from opponent channels, in units of how much other light would change them."""
    level = np.maximum(channels[0], 0) + np.float32(DARK)
    colours = np.zeros((3, *level.shape), np.float32)
    colours[0] = np.log(level) / _BRIGHTNESS_SPREAD
    # The saturation of a vivid colour varies much more than that of a pale one.
    colours[1 : len(channels)] = channels[1:] / (
        _HUE_SPREAD * (level + 0.5 * np.hypot.reduce(channels[1:], initial=0))
    )
    return colours


def shades_of(luma: Float32, pixels: int) -> Float32:
    """From -1 to 1: how much lighter each pixel is than the cells around it, of `pixels` each."""
    around = blur(luma, _SHADE_BLUR * pixels**2)
    return np.tanh((luma - around) / (_FAINT_SHADE * (np.abs(around) + DARK)))


def _bins_of(channels: Float32) -> Indices:
    bins = np.zeros(channels.shape[1:], np.float32)
    for values, lowest, count in zip(colours_of(channels), _LOWEST.tolist(), _BINS, strict=True):
        bins = bins * count + np.rint((values - lowest) / _BIN_WIDTH).clip(0, count - 1)
    return bins.astype(np.uint16)


def cells_of(channels: Float32, window: Window, pixels: int, faint: float) -> Cells:
    """Of opponent channels. Edges are found at `pixels` for each of the window's own."""
    fine = window.then(Window.whole(window.shape, pixels))
    planes = cut(channels, fine, continued=True)
    edges = _core.pool_edges(edge_planes(planes), pixels, 0, faint)
    edges *= edges
    # Clutter has edges of every direction, and so no evidence for any.
    clutter = edges @ np.full(DIRECTIONS, 1 / DIRECTIONS, np.float32)
    edges -= _CLUTTER * clutter[..., None] - _EDGE_FLOOR
    busy = np.minimum(clutter * (BUSY_LEVELS / _BUSY), BUSY_LEVELS - 1).astype(np.uint16)
    means = cut(planes, Window.whole(fine.shape, 1 / pixels), continued=True)
    levels, colours = (LEVELS * edges).astype(np.uint8), _bins_of(means) * BUSY_LEVELS + busy
    box = window.to_window(Window.whole(channels.shape[1:]).box - 0.5) + 0.5
    (left, top), (right, bottom) = np.rint(box).astype(int).clip(0)
    for beyond in (np.s_[:top], np.s_[bottom:], np.s_[:, :left], np.s_[:, right:]):
        levels[beyond], colours[beyond] = round(LEVELS * _EDGE_FLOOR), UNSEEN
    lighter = shades_of(means[0], 1)
    shades = LEVELS * _SHADE_WEIGHT * np.dstack([1 + lighter, 1 - lighter])
    return Cells(window, levels, shades.astype(np.uint8), colours)
