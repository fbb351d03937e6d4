"""Whether cameras let one solid object cast all the silhouettes."""

from collections.abc import Sequence

import numpy as np

from jetview import _core
from jetview.arrays import Float32
from jetview.geometry.camera import Camera
from jetview.geometry.screen import screen_of

_SIDE = 40
_UNLIT = np.array([[1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 1]], np.float32)


def uncovered_share(cameras: Camera, coverages: Sequence[Float32], radius: float) -> float:
    """The share of the silhouettes' area that their visual hull, within `radius`, fails to cover."""
    lenses = [screen_of(camera) for camera in cameras]
    units = 1 / cameras.scale.mean(1)
    maps = [
        (lens, _core.outline_distance(c, unit))
        for lens, c, unit in zip(lenses, coverages, units, strict=True)
    ]
    volume, placement = (
        np.empty((_SIDE,) * 3, np.float32),
        [-radius] * 3 + [2 * radius / (_SIDE - 1)],
    )
    _core.carve(maps, 1, volume, placement, 1)
    none = np.empty((0, 16), np.float32)
    hull = _core.Renderer(
        *_core.surface(volume, placement, 0, 0), [], none, none[:, :3].copy(), _UNLIT
    )
    missing = sum(
        np.maximum(c - hull.maps(lens, *c.shape)[1], 0).sum()
        for lens, c in zip(lenses, coverages, strict=True)
    )
    return float(missing / sum(c.sum() for c in coverages))
