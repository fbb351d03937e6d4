"""Matches a sample with the views around it. The surface proposes, stereo decides, flow corrects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Float32, Float64
from jetview.capture.capture import reduction_at_most
from jetview.geometry.screen import standing_matrix
from jetview.geometry.window import Window
from jetview.model.flow import corrected_flow
from jetview.model.motion import Motion
from jetview.model.stereo import Costs, Features, between, gain_for, match_depths
from jetview.model.surface import Surface
from jetview.once import built_once
from jetview.pictures.filters import blur, fill_in, median_around, spread
from jetview.pictures.resampling import cut
from jetview.views.viewset import ViewSet

_NODES_ACROSS, _MOST_NODES = 280, 100_000  # over what moves; and in all
_MARGIN = 0.2  # of what moves, for its shadow and for the views that were not probed
_BESIDE_TEXTURE = 5  # nodes, within which plain ones move along
# In levels of the features:
_COSTS = Costs(worst=55, slope=5, jump=220, edge=40, leaving=0.6, in_front=3)
_PLAIN, _NOISE = (
    1.5,
    3.0,
)  # detail that cannot be matched; a difference that a right depth may leave
_STANDING = 1.0  # the cost of standing still, beyond the difference that it leaves
_MISMATCHED = 25.0  # the difference that halves the confidence


class Link(NamedTuple):
    view: int
    degrees: float  # of pan from the sample


class Matcher:
    def __init__(self, views: ViewSet, surface: Surface) -> None:
        capture, self._cameras, self._surface = views.capture, views.cameras, surface
        survey = capture.survey
        extent = survey.moving_extent
        box = np.clip(
            survey.moving + _MARGIN * extent * np.array([[-1], [1]]), 0, capture.shape[::-1]
        )
        zoom = min(
            1,
            _NODES_ACROSS / extent,
            np.sqrt(_MOST_NODES / np.diff(box, axis=0).prod()),
        )
        self.window, self._capture = Window.around(box, float(zoom)), capture
        self._factor = reduction_at_most(1 / zoom)
        off_axis = np.abs(box.mean(0) - self._cameras.centre[survey.views]).max(1).min()
        self._depths = self._depths_within(1.15 * max(extent / 2, float(off_axis)))
        self._gain = gain_for([capture.layers(view, survey.factor) for view in survey.views[::3]])
        self._seen: dict[int, tuple[Features, Float32]] = {}

    def _depths_within(self, pixels: float) -> tuple[float, float]:
        """Of the origin. They are measured on the screen, where perspective stretches the near ones."""
        radius, distances = pixels / float(np.median(self._cameras.scale)), self._cameras.distance
        nearest = min(radius, 0.6 * float(distances.min()))
        low, high = (z / (1 + z / float(np.median(distances))) for z in (-nearest, radius))
        return low, high

    def _features(self, view: int) -> tuple[Features, Float32]:
        return built_once(self._seen, view, lambda: self._read(view))

    def _read(self, view: int) -> tuple[Features, Float32]:
        """On the nodes; and the object's coverage there."""
        window = self.window.within(Window.reduced(self._capture.shape, self._factor))
        layers = cut(self._capture.masked(view, self._factor), window, continued=True)
        return Features.of(layers, self.window.camera(self._cameras[view]), self._gain), layers[
            -1
        ].copy()

    def motion(self, view: int, neighbours: Sequence[int], links: Sequence[Link] = ()) -> Motion:
        """`neighbours` come in pairs. Without any, the depths are the surface's."""
        own, coverage = self._features(view)
        others = [self._features(other)[0] for other in neighbours or (view, view)]
        detail = blur(np.abs(own.texels[..., 0] - np.float32(128)))
        matters = spread((detail > _PLAIN) | (coverage > 0.1), _BESIDE_TEXTURE)
        standing = _misses(own, others, None).reshape(-1, 2, *matters.shape)
        still = (
            _either_side(standing.swapaxes(0, 1)).mean(0) + _STANDING
            if neighbours
            else np.float32(_COSTS.worst)
        )
        depth, drawn, _ = self._surface.draw(own.camera, coverage.shape)
        proposed = np.where((drawn > 0.9) & (coverage > 0.5), depth, np.float32(np.inf))
        depth = match_depths(
            own, others, self._depths, proposed, np.where(matters, still, np.float32(-1)), _COSTS
        )
        turns = (np.isfinite(depth) & matters).astype(np.float32)
        depth = _settled(own, others, np.where(turns, depth, 0), turns, detail)
        stillness = 1 - median_around(turns)
        shifts, confidence = self._linked(own, depth, stillness, links)
        degrees = np.array([link.degrees for link in links], np.float64)
        return Motion(
            self.window,
            depth,
            stillness,
            degrees,
            shifts * matters,
            np.where(matters, confidence, np.float32(0.5)),
        )

    def _linked(
        self, own: Features, depth: Float32, stillness: Float32, links: Sequence[Link]
    ) -> tuple[Float32, Float32]:
        """Outwards from the sample, each link starting from the one before."""
        shifts = np.zeros((len(links), 2, *depth.shape), np.float32)
        confidence = np.ones((len(links), *depth.shape), np.float32)
        rates = dict.fromkeys((False, True), np.zeros((2, *depth.shape), np.float32))
        for place in np.argsort([abs(link.degrees) for link in links]).tolist():
            view, degrees = links[place].view, links[place].degrees
            other = self._features(view)[0]
            shifts[place], confidence[place] = _link(
                own, other, depth, stillness, rates[degrees > 0] * degrees
            )
            rates[degrees > 0] = shifts[place] / degrees
        return shifts, confidence


def _either_side(misses: Float32) -> Float32:
    """Along the first axis. What is hidden from one side is usually seen from the other."""
    mixed: Float32 = 0.7 * misses.min(0) + 0.3 * misses.max(0)
    return mixed


def _misses(own: Features, others: Sequence[Features], depth: Float32 | None) -> Float32:
    """How much each node differs from its place in each view, at these depths or standing still."""
    zeros = np.zeros((2, *own.texels.shape[:2]), np.float32)
    misses = []
    for other in others:
        matrix = (standing_matrix if depth is None else between)(own.camera, other.camera)
        places = _moved(matrix, zeros, zeros[0] if depth is None else depth)
        misses.append(_core.correct_flow(own.texels, other.texels, places, 0, 0, zeros))
    limited: Float32 = np.minimum(misses, _COSTS.worst)
    return limited


def _settled(
    own: Features, others: Sequence[Features], depth: Float32, turns: Float32, detail: Float32
) -> Float32:
    """Depths that match badly would tear the picture, so those around take their place."""
    depth = median_around(np.where(turns, depth, fill_in(depth[None], turns)[0]))
    misses = _either_side(blur(_misses(own, others, depth), 3)) / (_NOISE + blur(detail, 2))
    weights = turns / (1 + np.square(np.square(misses)))
    depth = fill_in((depth * weights)[None], weights)[0]
    return blur(depth * (turns + 1e-3)) / blur(turns + 1e-3)


def _moved(matrix: Float64, shift: Float32, depth: Float32) -> Float32:
    """(2, rows, columns): where the shifted nodes go."""
    y, x = (np.arange(side, dtype=np.float32) for side in depth.shape)
    nodes = np.stack([x + shift[0], y[:, None] + shift[1], depth, np.ones_like(depth)]).reshape(
        4, -1
    )
    image = (matrix.astype(np.float32)[[0, 1, 3]] @ nodes).reshape(3, *depth.shape)
    places: Float32 = image[:2] / np.maximum(image[2], 0.1)
    return places


def _link(
    own: Features, other: Features, depth: Float32, stillness: Float32, guess: Float32
) -> tuple[Float32, Float32]:
    """The shifts that take the nodes to their matches, and the confidence in those."""
    turning, standing = between(own.camera, other.camera), standing_matrix(own.camera, other.camera)

    def places(shift: Float32) -> Float32:
        turned = _moved(turning, shift, depth)
        return turned + stillness * (_moved(standing, shift, depth) - turned)

    proposal = places(guess)
    correction, mismatch = corrected_flow(own.texels, other.texels, proposal)
    # The map from shifts to places is nearly linear, and nearly diagonal.
    turned, still = (
        np.maximum(np.diag(m)[:2, None, None], 0.3).astype(np.float32) for m in (turning, standing)
    )
    slopes = turned + stillness * (still - turned)
    shift = guess + correction / slopes
    shift += (proposal + correction - places(shift)) / slopes
    return shift, 1 / (1 + blur(mismatch, 2) / _MISMATCHED)
