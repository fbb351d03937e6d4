"""Jet magnitudes pooled over cells: what is compared before any vertex has been matched."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.geometry.window import Window
from jetview.kernels.bank import GaborBank
from jetview.pictures.layers import grey, object_box
from jetview.pictures.resampling import cut, warp
from jetview.recognition.cells import is_grey, opponent

PORTRAIT_SIDE, PORTRAIT_CELL = 128, 8


@cache
def narrow(bank: GaborBank) -> GaborBank:
    """The same frequencies under smaller envelopes, which clutter and occlusion disturb less."""
    return replace(bank, sigma=min(bank.sigma, 3.5))


def cell_means(values: Float32, cell: int) -> Float32:
    """(H, W, n) -> (H / cell, W / cell, n). Pixels beyond the last whole cell are dropped."""
    rows, columns = values.shape[0] // cell, values.shape[1] // cell
    strips = values[: rows * cell, : columns * cell].reshape(rows, cell, columns * cell, -1).sum(1)
    means: Float32 = np.full(cell, cell**-2.0, np.float32) @ strips.reshape(rows, columns, cell, -1)
    return means


class Portrait(NamedTuple):
    """The object, turned back by `roll`, centred and filling a square, at a standard brightness."""

    cells: Float32  # (16, 16, channels + 1): roots of magnitudes, and then the brightness
    centre: Float64  # of its box, in the layers
    diagonal: float
    roll: float = 0


def portrait(layers: Float32, bank: GaborBank) -> Portrait:
    box = object_box(layers[-1])
    side = float(np.diff(box, axis=0).max())
    window = Window(box.mean(0) - side / 2, PORTRAIT_SIDE / side, (PORTRAIT_SIDE,) * 2)
    image = cut(np.stack([grey(layers), layers[-1]]), window)[0]
    image /= max(float(np.sqrt((image**4).sum() / max((image**2).sum(), 1e-30))) / 0.75, 1e-30)
    magnitudes = narrow(bank).transform(image, "constant", threads=1, magnitude=True)
    roots, brightness = (
        np.sqrt(cell_means(magnitudes, PORTRAIT_CELL)),
        cell_means(image[..., None], PORTRAIT_CELL),
    )
    return Portrait(
        np.dstack([roots, brightness]), box.mean(0) - 0.5, float(np.hypot(*(box[1] - box[0])))
    )


def rolled_portraits(
    layers: Float32, bank: GaborBank, rolls: Iterable[float]
) -> Iterator[Portrait]:
    """For each roll, and for each quarter turn beyond it."""
    box = object_box(layers[-1])
    window = Window.around(box, min(1, PORTRAIT_SIDE / float(np.diff(box, axis=0).max())), 2)
    small, side = cut(np.stack([grey(layers), layers[-1]]), window), int(np.hypot(*window.shape))
    channels = np.roll(np.arange(bank.channels).reshape(bank.scales, -1), bank.orientations // 2, 1)
    for roll in rolls:
        cosine, sine = np.cos(np.radians(roll)), np.sin(np.radians(roll))
        turn = np.array([[cosine, sine], [-sine, cosine]])
        shift = (np.array(window.shape[::-1]) - 1) / 2 - turn.sum(1) * (side - 1) / 2
        upright = warp(small, np.column_stack([turn, shift]), (side, side))
        cells, centre, diagonal, _ = portrait(upright, bank)
        for quarter in range(4):
            own = window.to_picture(turn @ centre + shift), diagonal / window.zoom
            yield Portrait(cells, *own, roll + 90 * quarter)
            cells = np.rot90(cells, -1)[..., [*channels.ravel(), -1]]


def mean_hue(layers: Float32) -> Float32:
    """The object's two opponent colours over its brightness; NaN if it is grey."""
    if is_grey(layers[:-1]):
        return np.full(2, np.nan, np.float32)
    luma, *colours = opponent(layers.mean((1, 2), keepdims=True)).ravel()
    return np.array(colours) / (luma + np.float32(1e-9))


def mirrored(cells: Float32, bank: GaborBank) -> Float32:
    """The portrait of the mirror image."""
    orientations = np.arange(bank.channels).reshape(bank.scales, -1)
    return cells[:, ::-1, [*np.roll(orientations[:, ::-1], 1, 1).ravel(), -1]]
