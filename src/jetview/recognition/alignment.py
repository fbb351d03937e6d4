"""Elastic matching: lays a drawn view's graph on the query, verifies it, and corrects the pose."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from jetview.arrays import Bools, Float32, Float64
from jetview.errors import InputError
from jetview.geometry.camera import rotation_from_angles
from jetview.geometry.screen import screen_matrix, transformed
from jetview.geometry.window import Window
from jetview.graphs.elastic import fit_nodes, telling
from jetview.graphs.graph import Lattice
from jetview.kernels.bank import GaborBank
from jetview.kernels.responses import Responses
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
        mode = "constant" if isolated else "reflect"
        self.image, self.isolated = image, isolated
        self.wide, self.fine = (Responses(own, image, mode) for own in (bank, narrow(bank)))

    def behind(self, layers: Float32, window: Window) -> Float32:
        """The drawn object on a smooth guess of what is behind it, at the query's brightness."""
        drawn = grey(layers)
        if self.isolated:
            return drawn
        (left, top), (height, width) = window.corner.astype(int), window.shape
        seen, coverage = self.image[top : top + height, left : left + width], layers[-1]
        free = least_around(coverage == 0).astype(np.float32)
        small = unpack(np.dstack([seen, free]), 4)
        backdrop = fill_in(small[:1], small[1])[0].repeat(4, 0).repeat(4, 1)[:height, :width]
        gain = np.clip((seen * coverage).sum() / max(drawn.sum(), 1e-9), 0.2, 5)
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
    window = Window.around(subject.bounds(placement), margin=_MARGIN).clipped(query.image.shape)
    if min(window.shape) < 2 * _MARGIN:
        return None
    camera = window.camera(placement.camera)
    layers, depth = subject.draw(placement._replace(camera=camera), window.shape)
    spacing = max(3, round(np.sqrt(layers[-1].sum() / _VERTICES)))
    own = Lattice(window.shape, spacing).on(layers[-1] * np.isfinite(depth))
    if len(own) < _FEWEST:
        return None
    drawn, points, (x, y) = query.behind(layers, window), window.to_picture(own), own.astype(int).T
    world = transformed(np.linalg.inv(screen_matrix(camera)), np.column_stack([own, depth[y, x]]))
    operator = _operator(np.column_stack([own, depth[y, x] * camera.scale[0]]))
    guesses = points
    for seen_in, slack in [(query.wide, 2.0), (query.fine, 1.2)] if coarse else [(query.fine, 0.7)]:
        targets = seen_in.bank.jets(drawn, own, seen_in.mode, threads=1)
        shape = partial(operator.predict, robust=slack) if verify else lambda found, _: found
        nodes = fit_nodes(seen_in, targets[None], guesses, shape, slack)
        guesses = nodes.expected
    found, agreement, counts = nodes.found, nodes.agreement, telling(targets)
    order = np.argsort(-agreement)
    better = order[: np.searchsorted(counts[order].cumsum(), 0.5 * counts.sum()) + 1]
    weights = nodes.trust * counts / (1 + (nodes.miss / slack) ** 2) ** 2 + 1e-12
    corrected = _corrected(placement, subject, world, found.points, weights)
    seen = corrected.camera.project(world)
    box = window.to_picture(object_box(layers[-1]) - 0.5) + (seen - points).mean(0)
    whole, part = (
        float(np.average(agreement[which], weights=counts[which] + 1e-9))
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
    axes = np.array([[0, 0, -1], level])[: subject.freedom] @ camera.rotation.T
    slopes += [np.radians(np.cross(axis, turned)[:, :2]) * camera.scale for axis in axes]
    rows = np.array(slopes).reshape(len(slopes), -1)
    weighted = rows * (weights / weights.sum()).repeat(2)
    damping = np.diag([1e-9, 1e-9, 1e-3, 2e-4, 2e-4][: len(rows)])
    step = np.linalg.solve(weighted @ rows.T + damping, weighted @ (found - seen).ravel())
    step *= min(
        1, _LARGEST_TURN / max(np.abs(step[3:]).max(initial=0), 1e-9), 0.2 / max(abs(step[2]), 1e-9)
    )
    moved = replace(
        camera, scale=camera.scale * np.exp(step[2]), principal=camera.principal + step[:2]
    )
    return subject.turned(placement._replace(camera=moved), *np.r_[step[3:], 0, 0][:2].tolist())
