"""Elastic matching: lays a drawn view's graph on the query, verifies it, and corrects the pose."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from jetview.arrays import Bools, Float32, Float64, Indices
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
from jetview.pictures.resampling import cut
from jetview.recognition.cells import CHROMA_GAIN, opponent
from jetview.recognition.evidence import Evidence
from jetview.recognition.features import narrow
from jetview.recognition.match import Match
from jetview.recognition.operator import RecognitionOperator
from jetview.recognition.subjects import Placement, Subject

_VERTICES, _FEWEST = 170, 10
_MARGIN = 6
_ROUNDS = 4
_ROUGH, _ROUGH_ROUNDS = 0.8, 2  # the partial agreement below which more rounds bring nothing
_HOPELESS = 0.25  # the agreement below which a lifted object is not followed up
_CLOSE, _SETTLED = 3.0, 0.5  # pixels by which a correction moves the vertices
_UPRIGHT = 0.6  # degrees of roll that are taken for none
_LARGEST_TURN = 12.0  # degrees in one correction
# Turns about the picture's axes that give the operator two more views of the same points.
_OTHER_VIEWS = np.array(
    [[[1, 0, 0], [0, 1, 0]], [[0.87, 0, 0.5], [0, 1, 0]], [[1, 0, 0], [0, 0.87, 0.5]]]
)


class Query:
    """A close-up of part of a picture. It is `isolated` if the object is known to be alone on black."""

    def __init__(self, layers: Float32, window: Window, bank: GaborBank, isolated: bool) -> None:
        self.layers, self.window, self.isolated = (
            cut(layers, window, not isolated),
            window,
            isolated,
        )
        self._mixture = np.array([1], np.float32) if isolated else _telling_mixture(self.layers)
        self.image, mode = self._mixed(self.layers), "constant" if isolated else "reflect"
        self.wide, self.fine = (Responses(own, self.image, mode) for own in (bank, narrow(bank)))

    def _mixed(self, layers: Float32) -> Float32:
        if len(self._mixture) == 1 or len(layers) == 2:
            return grey(layers)
        return np.tensordot(self._mixture, opponent(layers), 1)

    def behind(self, layers: Float32, part: tuple[slice, slice]) -> Float32:
        """The drawn object on a smooth guess of what is behind it, at the query's brightness."""
        drawn = self._mixed(layers)
        if self.isolated:
            return drawn
        seen, coverage = self.image[part], layers[-1]
        free = least_around(coverage == 0).astype(np.float32)
        small = unpack(np.dstack([seen, free]), 4)
        backdrop = fill_in(small[:1], small[1])[0].repeat(4, 0).repeat(4, 1)
        gain = np.clip((seen * coverage).sum() / max(drawn.sum(), 1e-9), 0.2, 5)
        composed: Float32 = (
            np.float32(gain) * drawn + (1 - coverage) * backdrop[: len(seen), : seen.shape[1]]
        )
        return composed


def _telling_mixture(layers: Float32) -> Float32:
    """Of the opponent channels: luma, and the hue by which the middle differs from what is around it."""
    channels, (height, width) = opponent(layers), layers.shape[1:]
    middle = channels[:, height // 3 : -height // 3, width // 3 : -width // 3].mean((1, 2))
    hue = middle[1:] / (np.linalg.norm(middle[1:]) + 0.15 * middle[0] + 1e-9)
    if hue @ (middle - channels.mean((1, 2)))[1:] <= 0:
        return np.array([1], np.float32)
    return np.array([1, *(CHROMA_GAIN * hue)], np.float32)


class Alignment(NamedTuple):
    placement: Placement  # corrected; like the box and the points, in the close-up's pixels
    evidence: Evidence
    moved: float  # pixels by which the correction moved the typical vertex
    box: Float64
    points: Float64
    agreeing: Bools
    drawn: Float32  # layers, before the correction
    seen: Float32  # those of the query in the same place

    def match(self, name: str, window: Window) -> Match:
        """`window` leads from the picture to the close-up."""
        pose, camera, roll = self.placement
        box, points = (
            tuple(window.to_picture(self.box).ravel().tolist()),
            window.to_picture(self.points),
        )
        return Match(
            name, 0.0, *pose, box, (), points, self.agreeing, roll, window.picture_camera(camera)
        )


def settled(query: Query, subject: Subject, placement: Placement, verify: bool) -> Alignment | None:
    """Aligns until the pose settles. `placement` is in the pixels that the close-up was cut from."""
    placement = placement._replace(camera=query.window.camera(placement.camera))
    found, coarse = None, True
    for done in range(1, _ROUNDS + 1):
        if (again := _aligned(query, subject, placement, verify, coarse)) is None:
            break
        found, placement = again, again.placement
        is_hopeless = query.isolated and found.evidence["agreement"] < _HOPELESS
        is_hopeless |= (
            done >= _ROUGH_ROUNDS
            and found.evidence["partial_agreement"] < _ROUGH
            and not query.isolated
        )
        if is_hopeless or (not coarse and found.moved < _SETTLED):
            break
        coarse = found.moved > _CLOSE
    return found


def _aligned(
    query: Query, subject: Subject, placement: Placement, verify: bool, coarse: bool
) -> Alignment | None:
    """One round. `coarse` starts with the wide wavelets, for a placement that may be pixels off."""
    window = Window.around(subject.bounds(placement), margin=_MARGIN).clipped(query.image.shape)
    if min(window.shape) < 2 * _MARGIN:
        return None
    camera, (left, top) = window.camera(placement.camera), window.corner.astype(int).tolist()
    part = np.s_[top : top + window.shape[0], left : left + window.shape[1]]
    layers, depth = subject.draw(placement._replace(camera=camera), window.shape)
    spacing = max(3, round(np.sqrt(layers[-1].sum() / _VERTICES)))
    own = Lattice(window.shape, spacing).on(layers[-1] * np.isfinite(depth))
    if len(own) < _FEWEST:
        return None
    drawn, points, (x, y) = query.behind(layers, part), window.to_picture(own), own.astype(int).T
    world = transformed(np.linalg.inv(screen_matrix(camera)), np.column_stack([own, depth[y, x]]))
    operator = _operator(np.column_stack([own, depth[y, x] * camera.scale[0]]))
    guesses = points
    for seen_in, slack in [(query.wide, 2.0), (query.fine, 1.2)] if coarse else [(query.fine, 0.7)]:
        targets = seen_in.bank.jets(drawn, own, seen_in.mode, threads=1)
        shape = partial(operator.predict, robust=slack) if verify else lambda found, _: found
        nodes = fit_nodes(seen_in, targets[None], guesses, shape, slack)
        guesses = nodes.expected
    found, counts = nodes.found, telling(targets)
    weights = nodes.trust * counts / (1 + (nodes.miss / slack) ** 2) ** 2 + 1e-12
    corrected = _corrected(placement, subject, world, found.points, weights)
    moves = corrected.camera.project(world) - points
    # A faint echo of an edge nearby has the right phases too, so strengths must also be in proportion.
    ratios = (found.strength + 1e-12) / (np.linalg.norm(targets, axis=1) + 1e-12)
    agreement = nodes.agreement * np.minimum(3 * ratios / np.median(ratios), 1)
    return Alignment(
        corrected,
        _of_vertices(agreement, counts + 1e-9),
        float(np.median(np.hypot(*moves.T))),
        window.to_picture(object_box(layers[-1]) - 0.5) + moves.mean(0),
        found.points,
        agreement > 0.6,
        layers,
        np.ascontiguousarray(query.layers[:, *part]),
    )


def _of_vertices(agreement: Float64, counts: Float32) -> Evidence:
    """Of all vertices; of the better half, which occlusion spares; and of the fainter half, which a
    strong outline does not reach."""

    def over_half(order: Indices) -> float:
        half = order[: np.searchsorted(counts[order].cumsum(), 0.5 * counts.sum()) + 1]
        return float(np.average(agreement[half], weights=counts[half]))

    whole, better = float(np.average(agreement, weights=counts)), over_half(np.argsort(-agreement))
    return {
        "agreement": whole,
        "partial_agreement": better,
        "faint_agreement": over_half(np.argsort(counts)),
        "perfection": -math.log(1.03 - better),
    }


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
    """One Gauss-Newton step for shift, scale, roll and, where the subject can turn, pan and tilt."""
    camera = placement.camera
    seen, turned = camera.project(world), world @ camera.rotation.T
    slopes = [np.broadcast_to(axis, seen.shape) for axis in np.eye(2)] + [seen - camera.principal]
    level = rotation_from_angles(camera.pan, 0, 0)[0]
    axes = np.array([-camera.rotation[2], [0, 0, -1], level])[: 1 + subject.freedom]
    for x, y, z in np.radians(axes @ camera.rotation.T).tolist():  # a cross product's first two
        slopes.append(turned @ (np.array([[0, z], [-z, 0], [y, -x]]) * camera.scale))
    rows = np.array(slopes).reshape(len(slopes), -1)
    weighted = rows * (weights / weights.sum()).repeat(2)
    normal = weighted @ rows.T + np.diag([1e-9, 1e-9, 1e-3, 2e-4, 2e-4, 2e-4][: len(rows)])
    pull = weighted @ (found - seen).ravel()
    step = np.linalg.solve(normal, pull)
    if abs(placement.roll + step[3]) < _UPRIGHT:  # the other angles are better fixed without it
        normal[3], pull[3] = np.eye(len(rows))[3], -placement.roll
        step = np.linalg.solve(normal, pull)
    step *= min(1, _LARGEST_TURN / max(np.abs(step[3:]).max(), 1e-9), 0.2 / max(abs(step[2]), 1e-9))
    moved = replace(
        camera, scale=camera.scale * np.exp(step[2]), principal=camera.principal + step[:2]
    )
    return subject.turned(placement._replace(camera=moved), *np.r_[step[3:], 0, 0][:3].tolist())
