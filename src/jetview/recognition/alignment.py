"""Elastic matching: lays a drawn view's graph on the query, verifies it, and corrects the pose."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jetview.arrays import Bools, Float32, Float64
from jetview.errors import InputError
from jetview.geometry.camera import rotation_from_angles
from jetview.geometry.lens import screen_matrix, transformed
from jetview.graphs.graph import Lattice
from jetview.graphs.search import RIDGE
from jetview.kernels.backend import Matches
from jetview.kernels.bank import GaborBank
from jetview.pictures.filters import fill_in, least_around
from jetview.pictures.layers import grey, object_box, unpack
from jetview.recognition.features import narrow
from jetview.recognition.operator import RecognitionOperator
from jetview.recognition.subjects import Placement, Subject

_VERTICES, _FEWEST = 170, 10
_MARGIN = 6
_LARGEST_TURN = 12.0  # degrees in one correction
# Turns about the picture's axes that give the operator two more views of the same points.
_OTHER_VIEWS = np.array(
    [[[1, 0, 0], [0, 1, 0]], [[0.87, 0, 0.5], [0, 1, 0]], [[1, 0, 0], [0, 0.87, 0.5]]]
)


class Query:
    """A grey picture at working scale. It is `isolated` if the object is known to be on black."""

    def __init__(self, image: Float32, bank: GaborBank, isolated: bool) -> None:
        self.image, self.isolated, self.banks = image, isolated, (bank, narrow(bank))
        self._mode = "constant" if isolated else "reflect"
        self._responses = {b: b.kernels.respond(image[None], self._mode, 1) for b in self.banks}

    def match(
        self, bank: GaborBank, drawn: Float32, points: Float64, guesses: Float64, rounds: int
    ) -> tuple[Matches, Float32]:
        """Seeks the jets of `drawn` at `points`; also returns how strong each of those is."""
        targets = bank.kernels.jets(drawn[None], self._mode, points[None], None, 1)[0]
        index = np.zeros(len(points), np.int32)
        found = bank.kernels.match(
            self._responses[bank], index, guesses, targets, rounds, 10 * RIDGE, 1
        )
        return found, np.linalg.norm(targets, axis=1)

    def behind(self, layers: Float32, corner: Float64) -> Float32:
        """The drawn object on a smooth guess of what is behind it, at the query's brightness."""
        drawn = grey(layers)
        if self.isolated:
            return drawn
        (left, top), (height, width) = corner.astype(int), drawn.shape
        window, coverage = self.image[top : top + height, left : left + width], layers[-1]
        free = least_around(coverage == 0).astype(np.float32)
        small = unpack(np.dstack([window, free]), 4)
        backdrop = fill_in(small[:1], small[1])[0].repeat(4, 0).repeat(4, 1)[:height, :width]
        gain = np.clip((window * coverage).sum() / max(drawn.sum(), 1e-9), 0.2, 5)
        composed: Float32 = np.float32(gain) * drawn + (1 - coverage) * backdrop
        return composed


class Alignment(NamedTuple):
    placement: Placement  # corrected
    whole: float  # the mean agreement of all vertices
    part: float  # that of the better half, which occlusion spares
    moved: float  # pixels by which the correction moved the typical vertex
    box: Float64
    points: Float64
    agreeing: Bools


def align(
    query: Query, subject: Subject, placement: Placement, verify: bool, coarse: bool
) -> Alignment | None:
    """One round. `coarse` starts with the wide wavelets, for a placement that may be pixels off."""
    camera, size = placement.camera, np.array(query.image.shape[::-1])
    low, high = subject.bounds(placement)
    corner = np.clip(np.floor(low) - _MARGIN, 0, size)
    width, height = (np.clip(np.ceil(high) + _MARGIN, 0, size) - corner).astype(int).tolist()
    if min(width, height) < 2 * _MARGIN:
        return None
    window = camera.resampled(1, corner)
    layers, depth = subject.draw(placement._replace(camera=window), (height, width))
    spacing = max(3, round(np.sqrt(layers[-1].sum() / _VERTICES)))
    own = Lattice((height, width), spacing).on(layers[-1] * np.isfinite(depth))
    if len(own) < _FEWEST:
        return None
    drawn, points, (x, y) = query.behind(layers, corner), own + corner, own.astype(int).T
    world = transformed(np.linalg.inv(screen_matrix(window)), np.column_stack([own, depth[y, x]]))
    operator = _operator(np.column_stack([own, depth[y, x] * camera.scale[0]]))
    guesses = points
    wide, fine = query.banks
    for bank, slack in [(wide, 2.0), (fine, 1.2)] if coarse else [(fine, 0.7)]:
        found, strength = query.match(bank, drawn, own, guesses, 2)
        trust = np.maximum(found.agreement, 0.05) ** 4 * (found.conditioning + 0.05)
        guesses = operator.predict(found.points, trust, robust=slack) if verify else found.points
    miss = np.hypot(*(found.points - guesses).T)
    fits = 1 / (1 + (miss / (slack + 0.8)) ** 4)
    # A plain patch says nothing either way.
    telling = np.minimum(strength / max(float(np.sort(strength)[3 * len(strength) // 4]), 1e-30), 1)
    agreement = np.maximum(found.agreement, 0) * fits
    order = np.argsort(-agreement)
    better = order[: np.searchsorted(telling[order].cumsum(), 0.5 * telling.sum()) + 1]
    weights = trust * telling / (1 + (miss / slack) ** 2) ** 2 + 1e-12
    corrected = _corrected(placement, subject, world, found.points, weights)
    seen = corrected.camera.project(world)
    box = object_box(layers[-1]) + corner - 0.5 + (seen - points).mean(0)
    whole, part = (
        float(np.average(agreement[which], weights=telling[which] + 1e-9))
        for which in (order, better)
    )
    return Alignment(
        corrected,
        whole,
        part,
        float(np.median(np.hypot(*(seen - points).T))),
        box,
        found.points,
        agreement > 0.6,
    )


def _operator(points: Float64) -> RecognitionOperator:
    views = points @ _OTHER_VIEWS.mT
    try:
        return RecognitionOperator(views)
    except InputError:  # a flat face, or a lone view without depth: any bulge completes the space
        offsets = points[:, :2] - points[:, :2].mean(0)
        return RecognitionOperator(
            np.column_stack([offsets, np.vecdot(offsets, offsets) / 100]) @ _OTHER_VIEWS.mT
        )


def _corrected(
    placement: Placement, subject: Subject, world: Float64, found: Float64, weights: Float64
) -> Placement:
    """One Gauss-Newton step for shift, scale and, where the subject can turn, pan and tilt."""
    camera = placement.camera
    seen, turned = camera.project(world), world @ camera.rotation.T
    slopes = [np.broadcast_to(axis, seen.shape) for axis in np.eye(2)] + [seen - camera.principal]
    level = rotation_from_angles(camera.pan, 0, 0)[0]
    axes = np.array([[0, 0, -subject.sense], level])[: subject.freedom] @ camera.rotation.T
    slopes += [np.radians(np.cross(axis, turned)[:, :2]) * camera.scale for axis in axes]
    rows = np.array(slopes).reshape(len(slopes), -1)
    weighted = rows * (weights / weights.sum()).repeat(2)
    damping = np.diag([1e-9, 1e-9, 1e-3, 2e-4, 2e-4][: len(rows)])
    step = np.linalg.solve(weighted @ rows.T + damping, weighted @ (found - seen).ravel())
    step *= min(
        1, _LARGEST_TURN / max(np.abs(step[3:]).max(initial=0), 1e-9), 0.2 / max(abs(step[2]), 1e-9)
    )
    pan, tilt = np.array([placement.pan, placement.tilt]) + np.r_[step[3:], 0, 0][:2]
    pan, tilt, rotation = subject.turned(placement, pan, tilt)
    return Placement(
        pan,
        tilt,
        replace(
            camera,
            rotation=rotation,
            scale=camera.scale * np.exp(step[2]),
            principal=camera.principal + step[:2],
        ),
    )
