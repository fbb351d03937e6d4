"""Crops, scales and warps layers."""

import numpy as np
from PIL import Image

from jetview import _core
from jetview.arrays import Float32, Float64
from jetview.geometry.window import Window


def cut(layers: Float32, window: Window, continued: bool = False) -> Float32:
    """What the window shows. Beyond the picture it is black, unless its edges are `continued`."""
    corner, zoom, shape = window
    shown = _core.cut(layers, corner.tolist(), zoom, shape, continued)
    is_crop = zoom == 1 and (corner == np.round(corner)).all()
    return shown if continued or is_crop else _bounded(shown)


def pulled(image: Float32, motion: Float64) -> Float32:
    """(H, W) as it is at the places to which the (2, 3) motion takes each pixel."""
    height, width = image.shape
    corners = np.array(
        [[[0, 0, 1], [width - 1, 0, 1]], [[0, height - 1, 1], [width - 1, height - 1, 1]]]
    )
    nodes = (corners @ motion.T).astype(np.float32)
    return _core.remap(np.ascontiguousarray(image)[..., None], nodes, height, width)[..., 0]


def warp(layers: Float32, inverse: Float64, shape: tuple[int, int]) -> Float32:
    """`inverse` (2, 3) takes output pixels to input pixels; it must not shrink by much."""
    edges = inverse.copy()
    edges[:, 2] += 0.5 - 0.5 * inverse[:, :2].sum(1)
    affine, cubic = Image.Transform.AFFINE, Image.Resampling.BICUBIC
    planes = (
        Image.fromarray(p).transform(shape[::-1], affine, edges.ravel().tolist(), cubic)
        for p in layers
    )
    return _bounded(np.stack([np.asarray(plane) for plane in planes]))


def _bounded(layers: Float32) -> Float32:
    """Cubic filters overshoot at edges."""
    np.clip(layers[-1], 0, 1, out=layers[-1])
    layers[:-1] *= layers[-1] > 0
    return layers
