"""Light that moves with the camera, as it does around a turntable.

A point's brightness is taken as its own colour times a function of its normal in the camera's axes.
Dividing that out of the samples and putting it back in the novel view spares blending the job.
"""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Float64
from jetview.geometry.screen import screen_matrix, transformed
from jetview.model.cutout import Cutout
from jetview.model.surface import UNLIT, Surface

_POINTS = 1500
_DARKEST = 0.35
_WORTH_IT = 0.1  # the share of the brightness's variation that the fit must explain


def _terms(normals: Float64) -> Float64:
    x, y, z = np.moveaxis(normals, -1, 0)
    return np.stack([x, y, z, x * x, x * y, y * y], -1)


def fit_light(surface: Surface, cutouts: Sequence[Cutout]) -> tuple[float, ...]:
    """Seven weights, for 1 and for each of the terms, and then the darkest light."""
    every = slice(None, None, -(-len(surface.vertices) // _POINTS))
    points, normals = surface.vertices[every].astype(np.float64), surface.bare.normals()[every]
    rows = []
    for cutout in cutouts:
        shape, seen = cutout.layers.shape[1:], transformed(screen_matrix(cutout.camera), points)
        x, y = np.rint(seen[:, :2].clip(0, np.array(shape[::-1]) - 1)).astype(int).T
        turned, pixels = normals @ cutout.camera.rotation.T, cutout.layers[:, y, x]
        in_view = (
            np.abs(surface.draw(cutout.camera, shape)[0, y, x] - seen[:, 2]) < 2 * surface.grain
        )
        rows.append(
            (turned, pixels[:-1].mean(0), in_view & (turned[:, 2] < -0.15) & (pixels[-1] > 0.99))
        )
    turned, brightness, usable = (np.array(column) for column in zip(*rows, strict=True))
    usable &= brightness > 0.1 * brightness.mean()
    if np.count_nonzero(usable.sum(0) > 2) < 50:
        return UNLIT
    table = np.dstack([_terms(turned), np.log(np.where(usable, brightness, 1))])
    weights = trust = usable * brightness
    for _ in range(3):
        own_colour = (weights[..., None] * table).sum(0) / np.maximum(weights.sum(0), 1e-12)[
            :, None
        ]
        centred = table - own_colour
        products = (centred * weights[..., None]).reshape(-1, 7).T @ centred.reshape(-1, 7)
        light = np.linalg.solve(
            products[:6, :6] + 1e-3 * np.trace(products) * np.eye(6), products[:6, 6]
        )
        weights = trust / (1 + (centred @ np.r_[light, -1] / 0.1) ** 2)
    if not light @ products[:6, 6] > _WORTH_IT * products[6, 6]:
        return UNLIT
    low, high = np.quantile(_terms(turned[usable]) @ light, [0.002, 1])
    return (float(-high), *light.tolist(), float(max(np.exp(low - high), _DARKEST)))
