"""How near one 8-bit picture is to another."""

import numpy as np
from PIL import Image, ImageChops

from jetview.arrays import Bools, Bytes


def decibels(squared_error: float) -> float:
    return float(10 * np.log10(255**2 / max(squared_error, 1e-5)))


def squared_error(a: Bytes, b: Bytes, where: Bools | None = None) -> float:
    """The mean over all channels."""
    images = (Image.fromarray(picture.reshape(len(picture), -1)) for picture in (a, b))
    chosen = None if where is None else Image.fromarray(where.repeat(a.size // where.size, 1))
    counts = ImageChops.difference(*images).histogram(chosen)
    return float(np.arange(256) ** 2 @ counts / max(sum(counts), 1))


def psnr(a: Bytes, b: Bytes, where: Bools | None = None) -> float:
    return decibels(squared_error(a, b, where))
