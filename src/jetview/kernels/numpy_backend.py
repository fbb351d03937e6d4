"""Every kernel in plain NumPy: the readable twin, and the baseline for benchmarks.

It runs on one thread, whatever `threads` says.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from jetview.arrays import AnyArray, Array, Float32, Float64, Indices, Jets
from jetview.kernels import similarity
from jetview.kernels.array_tools import levels_of, rotation
from jetview.kernels.backend import RIDGE_OF_ONE_SOLVE, Drawing, Matches, Mode, SampledCells
from jetview.kernels.features import Features, Request, summarise
from jetview.kernels.ladder import Ladder
from jetview.kernels.numpy_filters import FilterTransform
from jetview.kernels.numpy_transform import Dense, LadderTransform
from jetview.kernels.stepping import Unfiltered, match_in_steps
from jetview.kernels.wavelets import Wavelets

_TWO_PI = np.float32(2 * np.pi)
_TILE_VALUES = 1 << 20  # how many pixels of vertices' tiles are held at once


class _Drawing(NamedTuple):
    picture: Float32
    max_shift: int

    @property
    def blank(self) -> float:
        return _relative_error(self.picture, np.zeros_like(self.picture), 0)


class NumpyBackend:
    def __init__(self, wavelets: Wavelets, tolerance: float) -> None:
        self._wavelets = wavelets
        self._k = wavelets.wave_vectors.astype(np.float32)
        self._duals = lru_cache(maxsize=8)(self._make_duals)
        lengths = np.array([abs(wavelet.k) for wavelet in wavelets.each])
        coarser = [np.flatnonzero(lengths <= k) for k in np.unique(lengths)[:-1]]
        self._up_to_each_scale: list[Any] = [*coarser, slice(None)]
        self._filters = FilterTransform(wavelets, tolerance)
        self.arrays: Any = (
            LadderTransform(wavelets, tolerance) if isinstance(wavelets, Ladder) else self._filters
        )

    def transform(self, images: Array, mode: Mode, part: str, out: Array, threads: int) -> None:
        for image, result in zip(images, out, strict=True):
            result[...] = self.dense(image[None], mode, part)[0]

    def dense(self, images: AnyArray, mode: Mode, part: str) -> AnyArray:
        xp, dense = array_namespace(images), self.arrays.transform(images, mode)
        return dense if part == "complex" else xp.real(dense) if part == "real" else xp.abs(dense)

    def features(self, images: AnyArray, mode: Mode, request: Request, threads: int) -> Features:
        return summarise(self._filters.planes(images, mode), self._wavelets, request)

    def respond(self, images: Array, mode: Mode, threads: int) -> Sequence[Dense | Unfiltered]:
        if self.arrays is self._filters:
            return [Unfiltered(levels_of(image[None], mode, False), mode) for image in images]
        return [self.arrays.respond(image[None], mode) for image in images]

    def jets(self, images: Array, mode: Mode, points: Float64, ready: Any, threads: int) -> Jets:
        out = np.empty((len(images), points.shape[1], len(self._k)), np.complex64)
        for i, image in enumerate(images):
            out[i] = self.arrays.jets(image[None], mode, points[None, i % len(points)], ready)[0]
        return out

    def displacement(self, target: Jets, found: Jets, threads: int) -> tuple[Float32, Float32]:
        return self._solve(target, found, RIDGE_OF_ONE_SOLVE, already_close=False)

    def _solve(
        self, target: Jets, found: Jets, ridge: float, already_close: bool
    ) -> tuple[Float32, Float32]:
        product = target * found.conj()
        weight, phase = np.abs(product), np.angle(product)
        moments = self._k[:, [0, 0, 1]] * self._k[:, [0, 1, 1]]
        shift = np.zeros((len(target), 2), np.float32)
        for own in self._up_to_each_scale[-1 if already_close else 0 :]:
            k, w = self._k[own], weight[:, own]
            residual = phase[:, own] - shift @ k.T
            residual -= _TWO_PI * np.rint(residual / _TWO_PI)
            sums = np.hstack([(w * residual) @ k, w @ moments[own]]).T
            trace = sums[2] + sums[4]
            fx, fy, xx, xy, yy = sums / np.where(trace > 1e-30, trace, np.inf)
            a, c = xx + ridge, yy + ridge
            step = np.stack([c * fx - xy * fy, a * fy - xy * fx]) / np.maximum(a * c - xy**2, ridge)
            shift += step.T
        return shift, np.maximum(xx + yy - np.hypot(xx - yy, 2 * xy), 0)

    def magnitude_similarity(self, a: Jets, b: Jets) -> Float32:
        return similarity.magnitude(a, b)

    def match(
        self,
        views: Sequence[Dense | Unfiltered],
        view_of: Indices,
        guesses: Float64,
        targets: Jets,
        rounds: int,
        ridge: float,
        threads: int,
    ) -> Matches:
        def sample(view: int, points: Float64) -> Any:
            if isinstance(own := views[view], Unfiltered):
                return self.jets(own.images, own.mode, points[None], None, threads)[0]
            return self.arrays.sample(own, np.zeros(len(points), np.intp), points)

        def solve(found: Jets, already_close: bool) -> tuple[Float32, Float32]:
            return self._solve(targets, found, ridge, already_close)

        k, shape = self._wavelets.wave_vectors, views[0].shape
        return match_in_steps(sample, solve, k, shape, view_of, guesses, targets, rounds)

    def _make_duals(self, half_size: int) -> tuple[Float32, Indices]:
        steps = np.arange(-half_size, half_size + 1)
        duals = self._wavelets.duals(half_size).astype(np.float32)
        return duals.reshape(len(duals), -1), steps

    def reconstruct(
        self, points: Float64, jets: Jets, radius: float, out: Float32, threads: int
    ) -> None:
        duals, steps = self._duals(int(radius + 0.5))
        height, width = out.shape[1:]
        pad, block = len(steps), max(1, _TILE_VALUES // duals.shape[1])
        stride = width + 2 * pad
        tile = (steps[:, None] * stride + steps).ravel()
        for own_points, own_jets, image in zip(points, jets, out, strict=True):
            corner = np.array([width, height]) - 1 + radius
            near = np.flatnonzero(((own_points >= -radius) & (own_points <= corner)).all(1))
            canvas = np.zeros((height + 2 * pad) * stride, np.float32)
            nearest = np.full_like(canvas, radius**2)
            # Last vertex first, so that the earlier one wins a tie.
            for part in np.array_split(near[::-1], len(near) // block + 1):
                pixel = np.floor(own_points[part] + 0.5).astype(np.intp)
                offset = (pixel - own_points[part]).astype(np.float32)
                values = (own_jets[part] * rotation(offset @ self._k.T)).view(np.float32) @ duals
                squares = (offset[..., None] + steps.astype(np.float32)) ** 2
                distance = (squares[:, 1, :, None] + squares[:, 0, None, :]).ravel()
                index = (((pixel + pad) @ [1, stride])[:, None] + tile).ravel()
                np.minimum.at(nearest, index, distance)
                owned = distance == nearest[index]
                canvas[index[owned]] = values.ravel()[owned]
            image[...] = canvas.reshape(-1, stride)[pad:-pad, pad:-pad]

    def positions(
        self, points: Float64, samples: Float64, novels: Float64, weights: Float64
    ) -> Float64:
        rays = samples[:, None, :2] - points[..., None] * samples[:, None, 2:]
        rays = rays.transpose(1, 0, 2, 3).reshape(points.shape[1], 2 * len(samples), 4)
        normal = rays.mT @ rays
        ridge = 1e-12 * np.trace(normal[:, :3, :3], axis1=1, axis2=2)[:, None, None] * np.eye(3)
        world = np.linalg.solve(normal[:, :3, :3] + ridge, -normal[:, :3, 3:])[..., 0]

        def seen_by(cameras: Float64) -> Float64:
            image = world @ cameras[:, :, :3].mT + cameras[:, None, :, 3]
            projected: Float64 = image[..., :2] / np.maximum(image[..., 2:], 0.1)
            return projected

        return seen_by(novels) + np.tensordot(weights, points - seen_by(samples), 1)

    def blend(self, jets: Jets, weights: Float64) -> Jets:
        floats = np.tensordot(weights.astype(np.float32), jets.view(np.float32), 1)
        return floats.view(np.complex64)

    def errors(self, truths: Float32, images: Float32, max_shift: int) -> Float64:
        return np.array(
            [_relative_error(a, b, max_shift) for a, b in zip(truths, images, strict=True)]
        )

    def draw(
        self, points: Float64, jets: Jets, radius: float, shape: tuple[int, int], max_shift: int
    ) -> Drawing:
        out = np.empty((1, *shape), np.float32)
        self.reconstruct(points[None], jets[None], radius, out, 1)
        return _Drawing(out[0], max_shift)

    def score(self, cells: SampledCells, radius: float, controls: bool) -> Float64:
        errors, placed = np.full((2, len(cells.novels)), np.nan), cells.placed
        for k, (first, end) in enumerate(pairwise(cells.entry_bounds.tolist())):
            (points, jets), weights = cells.graphs(k), cells.weights[first:end]
            if placed is None:
                at = self.positions(points, cells.cameras[k], cells.novels[first:end], weights)
            else:
                at, placed = np.split(placed, [len(weights) * points.shape[1]])
                at = at.reshape(len(weights), *points.shape[1:])
            start: Any = cells.starts[k]
            draw = partial(
                self.draw, radius=radius, shape=start.picture.shape, max_shift=start.max_shift
            )
            others = zip(points[1:], jets[1:], strict=True)
            samples = [start, *(draw(*graph) for graph in others)]
            for g, graph in enumerate(zip(at, self.blend(jets, weights), strict=True), first):
                nearest = samples[int(cells.weights[g].argmax())]
                made = nearest if cells.is_sample[g] else draw(*graph)
                for row, image in enumerate([made, nearest][: 1 + controls]):
                    truth = cells.truths[g].picture
                    errors[row, g] = _relative_error(truth, image.picture, start.max_shift)
        return errors


def _relative_error(a: Float32, b: Float32, max_shift: int) -> float:
    span = np.maximum(a.max(), b.max()) - np.minimum(a.min(), b.min())
    if span == 0 or not np.isfinite(span):
        return 0.0 if span == 0 else np.nan
    # Flat copies of what is used, in a frame of zeros: a shift in x moves a, and one in y moves b.
    used = (a != 0) | (b != 0)
    (top, bottom), (left, right) = (np.flatnonzero(used.any(axis))[[0, -1]] for axis in (1, 0))
    height, width, side = bottom + 1 - top, right + 1 - left, 2 * max_shift + 1
    stride = width + 2 * max_shift
    framed = np.zeros((2, height + 4 * max_shift, stride), np.float32)
    for frame, picture in zip(framed, (a, b), strict=True):
        frame[2 * max_shift :, max_shift:][:height, :width] = picture[top:, left:][:height, :width]
    a, b = framed
    length = a.size - 2 * max_shift * stride

    def shifted(values: Array, first: int, step: int) -> Array:
        size = values.itemsize
        return np.ndarray((side, length), values.dtype, values, first * size, (step * size, size))

    across, down = (max_shift * (stride - 1), 1), (0, stride)
    a_rows, b_rows = shifted(a, *across), shifted(b, *down)
    work, ones = np.empty((side, length), np.float32), np.ones(length, np.float32)
    sums = np.array([np.abs(np.subtract(a_rows, row, work), work) @ ones for row in b_rows])
    a_bits, b_bits = (
        np.packbits(shifted(a != 0, *across), 1),
        np.packbits(shifted(b != 0, *down), 1),
    )
    counts = np.bitwise_count(b_bits[:, None] | a_bits).sum(2, np.uint32)
    return float((sums / counts).min() / span)
