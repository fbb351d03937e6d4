"""Jet magnitudes pooled over cells: what is compared before any vertex has been matched."""

from dataclasses import replace
from functools import cache

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.geometry.window import Window
from jetview.kernels.bank import GaborBank
from jetview.pictures.layers import grey, object_box
from jetview.pictures.resampling import cut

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


def pooled(image: Float32, bank: GaborBank, cell: int, mode: str = "constant") -> Float32:
    return cell_means(narrow(bank).transform(image, mode, threads=1, magnitude=True), cell)


def opponent(layers: Float32) -> Float32:
    """Luma and, for colour, red against green and yellow against blue."""
    if len(layers) == 2:
        return layers[:1].copy()
    red, green, blue, _ = layers
    return np.stack([grey(layers), 2 * (red - green), red + green - 2 * blue])


def portrait(layers: Float32, bank: GaborBank) -> tuple[Float32, Float64]:
    """The object, centred and filling a square, at a standard brightness: (16, 16, channels + 1) with
    roots of magnitudes and then the brightness; and the object's box."""
    box = object_box(layers[-1])
    side = float(np.diff(box, axis=0).max())
    image = np.stack([grey(layers), layers[-1]])
    image = cut(image, Window(box.mean(0) - side / 2, PORTRAIT_SIDE / side, (PORTRAIT_SIDE,) * 2))[
        0
    ]
    image /= max(float(np.sqrt((image**4).sum() / max((image**2).sum(), 1e-30))) / 0.75, 1e-30)
    brightness = cell_means(image[..., None], PORTRAIT_CELL)
    return np.dstack([np.sqrt(pooled(image, bank, PORTRAIT_CELL)), brightness]), box


def mirrored(cells: Float32, bank: GaborBank) -> Float32:
    """The portrait of the mirror image."""
    orientations = np.arange(bank.channels).reshape(bank.scales, -1)
    return cells[:, ::-1, [*np.roll(orientations[:, ::-1], 1, 1).ravel(), -1]]
