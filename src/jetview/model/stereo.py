"""Finds each pixel's depth by its agreement with views on either side."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Bytes, Float32, Float64
from jetview.geometry.camera import Camera, angle_between
from jetview.geometry.screen import screen_matrix
from jetview.pictures.filters import blur
from jetview.pictures.layers import grey

_DETAIL, _COLOUR = 1.5, 0.3  # weights among the features
_LABEL_BLOCK, _MOST_LABELS = 32, 320
WIDEST_BASELINE = 65.0  # degrees
NEVER_STILL = 1e3


class Features(NamedTuple):
    """Fine detail, which shading hardly changes, then brightness and two differences of colour."""

    texels: Bytes  # (H, W, 4)
    camera: Camera

    @classmethod
    def of(cls, layers: Float32, camera: Camera, gain: float) -> "Features":
        luma, colours = grey(layers), layers[:-1]
        hues = (
            (colours[0] - colours[1], colours[2] - colours[1])
            if len(colours) > 1
            else (0 * luma,) * 2
        )
        planes = np.stack(
            [
                _DETAIL * (luma - blur(luma, 4)),
                *(_COLOUR * p for p in (luma, *hues)),
            ],
            -1,
        )
        levels = planes * np.float32(255 * gain) + np.array([128.5, 0.5, 128.5, 128.5], np.float32)
        return cls(levels.clip(0, 255).astype(np.uint8), camera)


class Costs(NamedTuple):
    """In levels of difference between features."""

    worst: float  # that one view can add
    slope: float  # for the next label at a neighbouring pixel
    jump: float  # for any other
    edge: float  # the contrast that halves that
    leaving: float  # for each of the first three labels away from a proposed depth
    in_front: float  # and more for those before it


def gain_for(objects: Sequence[Float32]) -> float:
    """Brings a dark object's features up to those of a bright one."""
    levels = np.concatenate([own[:-1].max(0)[own[-1] >= 0.5 * own[-1].max()] for own in objects])
    return float(np.clip(0.8 / max(np.quantile(levels, 0.95), 1e-6), 1, 8))


def neighbour_pairs(towards: Float64, index: int, baselines: Sequence[float]) -> list[int]:
    """Views on opposite sides of one, at these degrees and along two directions where there are any."""
    own = towards[index]
    level = np.cross([0, 0, 1], own) if abs(own[2]) < 0.999 else np.array([1.0, 0, 0])
    level /= np.linalg.norm(level)
    apart, pairs = angle_between(towards, own), []
    usable = (apart > 2) & (apart < WIDEST_BASELINE)
    for baseline in baselines:
        for direction in (level, np.cross(own, level)):
            sides = []
            for sign in (1, -1):
                on_side = usable & (sign * (towards @ direction) > 0.6 * np.sin(np.radians(apart)))
                wanted = own + sign * np.radians(baseline) * direction
                if on_side.any():
                    sides.append(int(np.where(on_side, towards @ wanted, -9).argmax()))
            if sides and (pair := (sides[0], sides[-1])) not in pairs:
                pairs.append(pair)
    return [view for pair in pairs for view in pair]


def between(source: Camera, target: Camera) -> Float64:
    """(4, 4): from one camera's pixels and depths to the other's."""
    return screen_matrix(target) @ np.linalg.inv(screen_matrix(source))


def match_depths(
    own: Features,
    others: Sequence[Features],
    depths: tuple[float, float],
    proposed: Float32,
    still: Float32,
    costs: Costs,
    parallax: float = 1.0,
) -> Float32:
    """Within the range `depths`; infinite where standing still, at the cost `still`, is cheaper.

    `others` come in pairs. Labels are about `parallax` pixels apart in the typical one of them.
    """
    baseline = np.median([angle_between(own.camera.towards, o.camera.towards) for o in others])
    pixels = (depths[1] - depths[0]) * own.camera.scale.mean() * math.radians(baseline)
    labels = min(_LABEL_BLOCK * max(1, round(pixels / parallax / _LABEL_BLOCK + 0.2)), _MOST_LABELS)
    sources = [
        (o.texels, between(own.camera, o.camera).astype(np.float32), 1.0, False) for o in others
    ]
    step = (depths[1] - depths[0]) / (labels - 3)
    return _core.match_depths(own.texels, sources, depths[0], step, labels, proposed, still, costs)
