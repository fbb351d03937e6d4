"""Matches a sample with the views around it. The surface proposes, stereo decides, flow corrects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Bytes, Float32, Float64
from jetview.capture.capture import reduction_at_most
from jetview.geometry.screen import standing_matrix
from jetview.geometry.window import Window
from jetview.model.motion import Motion
from jetview.model.stereo import Costs, Features, T, between, gain_for, match_depths
from jetview.model.surface import Surface
from jetview.once import built_once
from jetview.pictures.filters import blur, enlarged, fill_in, spread
from jetview.pictures.resampling import cut
from jetview.views.viewset import ViewSet

_NODES_ACROSS, _MOST_NODES = 280, 110_000  # over what moves; and in all
_MARGIN = 0.2  # of what moves, for its shadow and for the views that were not probed
_PLAIN, _BESIDE_TEXTURE = 1.5, 5  # levels of detail; nodes within which plain ones move along
_STIFFNESS, _MISMATCHED = 4.0, 25.0  # of the flow; levels of difference that halve the confidence
_COARSEST = 12  # nodes


class Link(NamedTuple):
    view: int
    degrees: float  # of pan from the sample


class Matcher:
    def __init__(self, views: ViewSet, surface: Surface | None) -> None:
        capture, self._cameras, self._surface = views.capture, views.cameras, surface
        box = capture.survey.moving
        extent = float(np.diff(box, axis=0).max())
        box = np.clip(box + _MARGIN * extent * np.array([[-1], [1]]), 0, capture.shape[::-1])
        zoom = min(
            T.get("zmax", 1),
            T.get("nodes", _NODES_ACROSS) / extent,
            np.sqrt(T.get("most", _MOST_NODES) / np.diff(box, axis=0).prod()),
        )
        self.window, self._capture = Window.around(box, float(zoom)), capture
        self._factor = reduction_at_most(1 / zoom)
        centres = self._cameras.centre[capture.survey.views]
        self._radius = T.get("rng", 1.15) * max(
            extent / 2, float(np.abs(box.mean(0) - centres).max(1).min())
        )
        self._radius /= float(np.median(self._cameras.scale))
        self._gain = gain_for(
            [capture.layers(view, capture.survey.factor) for view in capture.survey.views[::3]]
        )
        self._seen: dict[int, tuple[Features, Float32]] = {}

    @property
    def depth_range(self) -> tuple[float, float]:
        nearest = min(self._radius, 0.6 * float(self._cameras.distance.min()))
        # Depths are measured on the screen, where perspective stretches the near ones.
        low, high = (
            z / (1 + z / float(np.median(self._cameras.distance))) for z in (-nearest, self._radius)
        )
        return low, high

    def _features(self, view: int) -> tuple[Features, Float32]:
        """On the nodes, and the object's coverage there."""

        def read() -> tuple[Features, Float32]:
            window = self.window.within(Window.reduced(self._capture.shape, self._factor))
            whole = self._capture.whole(view, self._factor)
            whole[-1] = self._capture.layers(view, self._factor)[-1]
            layers = cut(whole, window, continued=True)
            return Features.of(layers, self.window.camera(self._cameras[view]), self._gain), layers[
                -1
            ]

        return built_once(self._seen, view, read)

    def motion(self, view: int, neighbours: Sequence[int], links: Sequence[Link] = ()) -> Motion:
        """`neighbours` come in pairs."""
        own, coverage = self._features(view)
        others = [self._features(other)[0] for other in neighbours]
        texture = blur(np.abs(own.texels[..., 0] - np.float32(128))) > T.get("plain", _PLAIN)
        matters = spread(texture | (coverage > 0.1), int(T.get("beside", _BESIDE_TEXTURE)))
        still = np.where(matters, self._cost_of_standing(own, others), np.float32(-1))
        proposed = np.full(coverage.shape, np.inf, np.float32)
        if self._surface and T.get("leave", 0.3):
            depth, drawn, _ = self._surface.draw(own.camera, coverage.shape)
            proposed = np.where((drawn > 0.9) & (coverage > 0.5), depth, proposed)
        costs = Costs(
            T.get("worst", 40),
            T.get("p1", 6),
            T.get("p2", 80),
            T.get("edge", 8),
            T.get("leave", 0.3),
            T.get("front", 1),
        )
        depth = match_depths(own, others, self.depth_range, proposed, still, costs, T.get("par", 1))
        turns = (np.isfinite(depth) & matters).astype(np.float32)
        depth = _median(np.where(turns, depth, fill_in(np.where(turns, depth, 0)[None], turns)[0]))
        stillness = 1 - _median(turns)
        shifts = np.zeros((len(links), 2, *depth.shape), np.float32)
        confidence = np.ones((len(links), *depth.shape), np.float32)
        degrees = np.array([angle for _, angle in links], np.float64)
        for side in (np.flatnonzero(degrees < 0)[::-1], np.flatnonzero(degrees > 0)):
            for place, link in enumerate(side.tolist()):
                nearer = side[place - 1]
                guess = (
                    shifts[nearer] * float(degrees[link] / degrees[nearer])
                    if place
                    else shifts[link]
                )
                other = self._features(links[link].view)[0]
                shifts[link], confidence[link] = _link(own, other, depth, stillness, guess)
        return Motion(
            self.window,
            depth,
            stillness,
            degrees,
            shifts * matters,
            np.where(matters, confidence, np.float32(T.get("cplain", 0.5))),
        )

    @staticmethod
    def _cost_of_standing(own: Features, others: Sequence[Features]) -> Float32:
        zeros = np.zeros((2, *own.texels.shape[:2]), np.float32)
        places = (_moved(standing_matrix(own.camera, o.camera), zeros, zeros[0]) for o in others)
        misses = [
            _core.correct_flow(own.texels, o.texels, p, 0, 0, zeros)
            for o, p in zip(others, places, strict=True)
        ]
        a, b = (
            np.minimum(misses, T.get("worst", 40)).reshape(-1, 2, *zeros.shape[1:]).swapaxes(0, 1)
        )
        cost: Float32 = (0.7 * np.minimum(a, b) + 0.3 * np.maximum(a, b)).mean(0) + T.get(
            "sbias", 1
        )
        return cost


def _median(image: Float32) -> Float32:
    """Of each three along the rows, and then along the columns."""
    for _ in range(2):
        padded = np.pad(image, ((1, 1), (0, 0)), "edge")
        low, high = np.minimum(padded[:-2], padded[2:]), np.maximum(padded[:-2], padded[2:])
        image = np.ascontiguousarray(np.clip(image, low, high).T)
    return image


def _moved(matrix: Float64, shift: Float32, depth: Float32) -> Float32:
    """(2, rows, columns): where the shifted nodes go."""
    y, x = np.indices(depth.shape, np.float32, sparse=True)
    rows = matrix.astype(np.float32)[[0, 1, 3], :, None, None]
    image = (
        rows[:, 0] * (x + shift[0])
        + rows[:, 1] * (y + shift[1])
        + (rows[:, 2] * depth + rows[:, 3])
    )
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
    correction, mismatch = _corrected(own.texels, other.texels, proposal, int(T.get("lev", 2)))
    if T.get("free", 1):
        origin = _moved(standing, 0 * guess, depth)
        free, miss = _corrected(own.texels, other.texels, origin, 9)
        a, b = (blur(np.minimum(m, 40), int(T.get("fblur", 12))) for m in (miss, mismatch))
        better = (a * T.get("fgain", 1.5) + 1 < b).astype(np.float32)
        correction += better * (origin + free - proposal - correction)
        mismatch += better * (miss - mismatch)
    # The map from shifts to places is nearly linear, and nearly diagonal.
    slopes = np.stack(
        [
            (places(guess + np.eye(2, dtype=np.float32)[axis, :, None, None]) - proposal)[axis]
            for axis in (0, 1)
        ]
    )
    shift = guess + correction / np.maximum(slopes, 0.3)
    shift += (proposal + correction - places(shift)) / np.maximum(slopes, 0.3)
    return shift, 1 / (1 + blur(mismatch, int(T.get("cblur", 3))) / T.get("occ", _MISMATCHED))


def _corrected(own: Bytes, other: Bytes, places: Float32, levels: int) -> tuple[Float32, Float32]:
    """From coarse to fine: the correction to `places`, and the difference that is left."""
    correction = np.zeros_like(places)
    if levels > 1 and min(own.shape[:2]) >= 2 * _COARSEST:
        y, x = np.indices(own.shape[:2], np.float32, sparse=True)
        flow = _halved(np.stack([places[0] - x, places[1] - y], -1)) / 2
        coarse = np.stack([flow[..., 0] + x[:, : flow.shape[1]], flow[..., 1] + y[: len(flow)]])
        smaller = (
            (_halved(texels.astype(np.float32)) + 0.5).astype(np.uint8) for texels in (own, other)
        )
        correction = 2 * enlarged(
            _corrected(next(smaller), next(smaller), coarse, levels - 1)[0], own.shape
        )
    return correction, _core.correct_flow(
        own, other, places, T.get("stiff", _STIFFNESS), int(T.get("warps", 3)), correction
    )


def _halved(image: Float32) -> Float32:
    rows = image[:-1:2] + image[1::2]
    return (rows[:, :-1:2] + rows[:, 1::2]) / 4
