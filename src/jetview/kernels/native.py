"""The default backend: C++ for the pixels and jets, numba for interpolation and E."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from jetview import _core
from jetview.arrays import Array, Float32, Float64, Indices, Jets
from jetview.kernels.backend import (
    MODES,
    PARTS,
    RIDGE_OF_ONE_SOLVE,
    Drawing,
    Matches,
    Mode,
    SampledCells,
    axis_modes,
)
from jetview.kernels.design import design_plan
from jetview.kernels.features import Features, Request
from jetview.kernels.ladder import Ladder
from jetview.kernels.stepping import Unfiltered, match_in_steps
from jetview.kernels.wavelets import Wavelets
from jetview.once import built_once

if _requested := os.environ.get("JETVIEW_ISA"):
    _core.select_isa(_requested)


def native_backend(wavelets: Wavelets, tolerance: float) -> "OnGrids | OnTiles":
    if isinstance(wavelets, Ladder) and (plan := design_plan(wavelets, tolerance)):
        return OnGrids(wavelets, plan)
    return OnTiles(wavelets, tolerance)


@cache
def _borders(mode: Mode) -> list[int]:
    return [MODES.index(own) for own in axis_modes(mode)]


_libraries: dict[None, Any] = {}


def _jit() -> _core.JitKernels:
    def load() -> Any:
        from jetview.kernels.jit.library import Library  # jets alone need no LLVM

        return Library()

    kernels: _core.JitKernels = built_once(_libraries, None, load).kernels
    return kernels


class _Native(ABC):
    def __init__(self, wavelets: Wavelets, plan: _core.Plan) -> None:
        self._wavelets, self._plan = wavelets, plan
        self._reconstructor = lru_cache(maxsize=8)(self._make_reconstructor)

    def _make_reconstructor(self, radius: float) -> _core.Reconstructor:
        return _core.Reconstructor(self._plan, self._wavelets.duals(int(radius + 0.5)), radius)

    @abstractmethod
    def _source(self, shape: tuple[int, ...], part: str) -> _core.DenseSource: ...

    def transform(self, images: Array, mode: Mode, part: str, out: Array, threads: int) -> None:
        source = self._source(images.shape[1:], part)
        source.transform(images, _borders(mode), PARTS.index(part), out, threads)

    def features(self, images: Array, mode: Mode, request: Request, threads: int) -> Features:
        mean, variance, *maps = self._source(images.shape[1:], request.part).features(
            images,
            _borders(mode),
            PARTS.index(request.part),
            request.weights,
            request.block,
            self._wavelets.groups.tolist() if request.maxima else [],
            [wavelet.angle for wavelet in self._wavelets.each],
            threads,
        )
        return Features(mean, variance, *(maps if request.maxima else ()))

    def displacement(self, target: Jets, found: Jets, threads: int) -> tuple[Float32, Float32]:
        return _core.displacement(self._plan, target, found, RIDGE_OF_ONE_SOLVE, threads)

    def magnitude_similarity(self, a: Jets, b: Jets) -> Float32:
        return _core.magnitude_similarity(a, b)

    def reconstruct(
        self, points: Float64, jets: Jets, radius: float, out: Float32, threads: int
    ) -> None:
        self._reconstructor(radius).run(points, jets, out, threads)

    def positions(
        self, points: Float64, samples: Float64, novels: Float64, weights: Float64
    ) -> Float64:
        return _core.positions(_jit(), points, np.concatenate([samples, novels]), weights)

    def blend(self, jets: Jets, weights: Float64) -> Jets:
        return _core.blend(_jit(), jets, weights)

    def errors(self, truths: Float32, images: Float32, max_shift: int) -> Float64:
        return _core.relative_errors(_jit(), truths, images, max_shift)

    def draw(
        self, points: Float64, jets: Jets, radius: float, shape: tuple[int, int], max_shift: int
    ) -> Drawing:
        return _core.Framed(_jit(), self._reconstructor(radius), points, jets, shape, max_shift)

    def score(self, cells: SampledCells, radius: float, controls: bool) -> Float64:
        return _core.score_cells(_jit(), self._reconstructor(radius), *cells, controls)


class OnGrids(_Native):
    """A ladder's responses are kept on decimated grids, and interpolated from there."""

    def __init__(self, wavelets: Wavelets, plan: _core.Plan) -> None:
        super().__init__(wavelets, plan)
        self._synthesiser = _core.Synthesiser(plan)

    def _source(self, shape: tuple[int, ...], part: str) -> _core.DenseSource:
        return self._synthesiser

    def respond(self, images: Array, mode: Mode, threads: int) -> Sequence[_core.Responses]:
        return _core.respond(self._plan, images, _borders(mode), threads)

    def jets(self, images: Array, mode: Mode, points: Float64, ready: Any, threads: int) -> Jets:
        return _core.jets(self._plan, images, _borders(mode), points, ready, threads)

    def match(
        self,
        views: Sequence[Any],
        view_of: Indices,
        guesses: Float64,
        targets: Jets,
        rounds: int,
        ridge: float,
        threads: int,
    ) -> Matches:
        index = view_of.astype(np.int32, copy=False)
        return Matches(
            *_core.match(self._plan, views, index, guesses, targets, rounds, ridge, threads)
        )


class OnTiles(_Native):
    """Any other wavelets: Fourier transforms of tiles for whole pictures, and direct sums for jets."""

    def __init__(self, wavelets: Wavelets, tolerance: float) -> None:
        super().__init__(wavelets, _core.Plan(wavelets.wave_vectors.tolist()))
        radii, self._tolerance = wavelets.radii(tolerance), tolerance
        self._radii = radii.max(0).tolist()
        turns = (wavelets.wave_vectors / (2 * np.pi)).tolist()
        shapes = [
            (*wavelet.form, *k, wavelet.peak.real, wavelet.peak.imag)
            for wavelet, k in zip(wavelets.each, turns, strict=True)
        ]
        self._sums = _core.WaveletList(shapes, radii.tolist(), wavelets.dc_free)
        self._convolver = lru_cache(maxsize=4)(self._make_convolver)

    def _make_convolver(self, tile: tuple[int, int], real: bool, isa: str) -> _core.Convolver:
        """`isa` is only a key: the spectra are laid out for one instruction set."""
        taps = self._wavelets.taps(self._radii, self._tolerance)
        return _core.Convolver(taps, tile, self._wavelets.dc_free, real)

    def _source(self, shape: tuple[int, ...], part: str) -> _core.DenseSource:
        real, channels = part == "real", self._wavelets.channels
        rows, columns = _core.best_tile(
            shape, self._radii[::-1], channels // 2 if real else channels
        )
        return self._convolver((rows, columns), real, _core.isa())

    def respond(self, images: Array, mode: Mode, threads: int) -> Sequence[Unfiltered]:
        self.jets(images, mode, np.empty((1, 0, 2)), None, threads)  # checks the pixels
        return [Unfiltered(image[None], mode) for image in images]

    def jets(self, images: Array, mode: Mode, points: Float64, ready: Any, threads: int) -> Jets:
        return self._sums.jets(images, _borders(mode), points, ready is not None, threads)

    def match(
        self,
        views: Sequence[Any],
        view_of: Indices,
        guesses: Float64,
        targets: Jets,
        rounds: int,
        ridge: float,
        threads: int,
    ) -> Matches:
        def sample(view: int, points: Float64) -> Any:
            own = views[view]
            return self.jets(own.images, own.mode, points[None], own, threads)[0]

        def solve(found: Jets, already_close: bool) -> tuple[Float32, Float32]:
            return _core.displacement(self._plan, targets, found, ridge, threads)

        k, shape = self._wavelets.wave_vectors, views[0].shape
        return match_in_steps(sample, solve, k, shape, view_of, guesses, targets, rounds)
