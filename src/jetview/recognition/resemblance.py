"""Compares a portrait with a few labelled views, which may be too far from its pose to align.

Each cell of the query takes the most similar cell of any of the object's views, of their mirror
images, or of what a turn would make of their faces. Turning keeps a point's row better than its
column, so a change of row costs more.
"""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Bools, Float32, Float64
from jetview.geometry.camera import angle_between, rotation_from_angles, wrap_degrees
from jetview.kernels.bank import GaborBank
from jetview.kernels.similarity import unit
from jetview.pictures.resampling import warp
from jetview.recognition.evidence import Evidence
from jetview.recognition.features import mirrored, portrait

# Weights beside the cells' magnitudes, which are scaled to about 1 unless they are faint.
_FAINT, _BRIGHTNESS, _ROW, _COLUMN = 0.7, 0.5, 0.4, 0.1
_NEAREST_VIEWS = 12
_WHOLE, _REVERSE = 0.15, 0.2  # weights of the whole's distance, and of the nearest view's cells'
_PROBES, _LONE_CHANGE = 8, 0.25  # views that are compared with the others; what stands in for that
# A turn narrows a face, and shears it for a camera that looks down.
_TURNS, _WIDE_GAP = ((0.6, 0.0), (0.77, 0.3)), 25  # for views this many degrees apart


def _cells(portrait: Float32) -> Float32:
    """(N, features) for the cells on the object."""
    roots, brightness, side = portrait[..., :-1], portrait[..., -1:], len(portrait)
    looks = roots / np.sqrt(np.vecdot(roots, roots) + _FAINT**2)[..., None]
    places = np.moveaxis(np.indices((side, side)), 0, -1) * np.array([_ROW, _COLUMN]) / side
    on_object = brightness[..., 0] >= min(0.03, brightness.max())
    return np.dstack([looks, _BRIGHTNESS * brightness, places])[on_object].astype(np.float32)


def _turned(layers: Float32, width: float, shear: float) -> Float32:
    height, columns = layers.shape[1], round(width * layers.shape[2]) + 1
    inverse = np.array([[1 / width, 0, 0], [-shear, 1, 0]])
    return warp(layers, inverse, (height + round(shear * columns), columns))


class Likeness:
    """What is compared of a query's portrait."""

    def __init__(self, portrait: Float32) -> None:
        own = _cells(portrait)
        self.whole = unit(portrait[..., :-1].ravel())
        self.cells = np.vstack([own.T, np.ones(len(own), np.float32), np.vecdot(own, own)])


class Resemblance:
    def __init__(self, views: Sequence[Float32], poses: Float64, bank: GaborBank) -> None:
        self._poses = poses
        self._directions = rotation_from_angles(poses[:, 0], poses[:, 1], 0)[:, 2]
        apart = np.sort(angle_between(self._directions[:, None], self._directions), axis=1)
        self._gap = float(np.median(apart[:, 1])) if len(poses) > 1 else 180.0
        turned = [_turned(own, *turn) for turn in _TURNS for own in views if self._gap > _WIDE_GAP]
        portraits = [portrait(layers, bank).cells for layers in (*views, *turned)]
        portraits += [mirrored(own, bank) for own in portraits]
        self._wholes = unit(np.array([own[..., :-1].ravel() for own in portraits]))
        self._cells = [
            np.column_stack([-2 * own, np.vecdot(own, own), np.ones_like(own[:, 0])])
            for own in map(_cells, portraits)
        ]
        # How far the object's own views are from each other says how far a query may be from them.
        owners = np.arange(len(portraits)) % len(views)
        probes = range(0, len(views), -(-len(views) // _PROBES)) if len(views) > 1 else ()
        changes = [self._distance(Likeness(portraits[i]), owners != i)[0] for i in probes]
        self._change = max(changes, default=_LONE_CHANGE)

    def compare(self, query: Likeness) -> tuple[Evidence, tuple[float, float]]:
        """The measures, and the pan and tilt that the views suggest."""
        distance, apart = self._distance(query, np.ones(len(self._cells), bool))
        gap = float(np.log(np.clip(self._gap, 30, 90)))
        measures = {"distance": distance, "change": self._change, "gap": gap}
        return measures, self._pose(apart[: len(self._poses)])

    def _distance(self, query: Likeness, used: Bools) -> tuple[float, Float32]:
        """And that of the whole from each portrait."""
        apart = np.sqrt(np.maximum(2 - 2 * (self._wholes @ query.whole), 0))
        order = np.flatnonzero(used)[np.argsort(apart[used])[:_NEAREST_VIEWS]].tolist()
        squares = [self._cells[i] @ query.cells for i in order]
        nearest = np.min([own.min(0) for own in squares], 0), squares[0].min(1)
        onwards, back = (np.sqrt(np.maximum(own, 0)).mean() for own in nearest)
        return float(onwards + _REVERSE * back + _WHOLE * apart[order[0]]), apart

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
