"""Compares a portrait with a few labelled views, which may be too far from its pose to align.

Each cell of the query takes the most similar cell of any of the object's views or their mirror
images. Turning keeps a point's row better than its column, so a change of row costs more.
"""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.geometry.camera import angle_between, rotation_from_angles, wrap_degrees
from jetview.kernels.bank import GaborBank
from jetview.kernels.similarity import unit
from jetview.recognition.features import mirrored

# Weights beside the cells' magnitudes, which are scaled to about 1 unless they are faint.
_FAINT, _BRIGHTNESS, _ROW, _COLUMN, _WHOLE = 0.7, 0.5, 0.4, 0.1, 0.15
_NEAREST_VIEWS = 6


def _cells(portrait: Float32) -> Float32:
    """(N, features) for the cells on the object."""
    roots, brightness, side = portrait[..., :-1], portrait[..., -1:], len(portrait)
    looks = roots / np.sqrt(np.vecdot(roots, roots) + _FAINT**2)[..., None]
    places = np.moveaxis(np.indices((side, side)), 0, -1) * np.array([_ROW, _COLUMN]) / side
    on_object = brightness[..., 0] >= min(0.03, brightness.max())
    return np.dstack([looks, _BRIGHTNESS * brightness, places])[on_object].astype(np.float32)


class Resemblance:
    def __init__(self, portraits: Sequence[Float32], poses: Float64, bank: GaborBank) -> None:
        both = [*portraits, *(mirrored(portrait, bank) for portrait in portraits)]
        self._wholes = unit(np.array([portrait[..., :-1].ravel() for portrait in both]))
        self._cells = [np.column_stack([-2 * c, np.vecdot(c, c)]) for c in map(_cells, both)]
        self._poses = poses
        self._directions = rotation_from_angles(poses[:, 0], poses[:, 1], 0)[:, 2]
        apart = np.sort(angle_between(self._directions[:, None], self._directions), axis=1)
        self._gap = float(np.median(apart[:, 1])) if len(poses) > 1 else 180.0
        # A query can be further from the views of its own object the further apart they are.
        self.allowed = float(np.interp(self._gap, [10, 45, 90], [0.165, 0.27, 0.32]))

    def compare(self, portrait: Float32) -> tuple[float, float, float]:
        """A distance, and the pan and tilt that the views suggest."""
        apart = np.sqrt(np.maximum(2 - 2 * self._wholes @ unit(portrait[..., :-1].ravel()), 0))
        own = _cells(portrait)
        known = np.concatenate([self._cells[i] for i in np.argsort(apart)[:_NEAREST_VIEWS]])
        nearest = (known @ np.column_stack([own, np.ones(len(own), np.float32)]).T).min(
            0
        ) + np.vecdot(own, own)
        distance = np.sqrt(np.maximum(nearest, 0)).mean() + _WHOLE * apart.min()
        return float(distance), *self._pose(apart[: len(self._poses)])

    def _pose(self, apart: Float32) -> tuple[float, float]:
        """Between the most similar view and its neighbours, by how much closer than the rest each is."""
        best = int(apart.argmin())
        near = np.flatnonzero(
            angle_between(self._directions, self._directions[best]) < 1.3 * self._gap
        )
        weights = (
            (1 / (apart[near] + 1e-4) - 0.999 / (apart[near].max() + 1e-4))
            if len(near) > 2
            else 1 / (apart[near] + 1e-4) ** 2
        )
        pan, tilt = self._poses[best] + np.average(
            wrap_degrees(self._poses[near] - self._poses[best]), 0, weights
        )
        return float(pan % 360), float(tilt)
