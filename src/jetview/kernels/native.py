"""The default backend: C++ for the pixels and jets, numba for interpolation and E."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from jetview import _core
from jetview.arrays import Array, Float32, Float64, Indices, Jets
from jetview.kernels.backend import MODES, Matches
from jetview.kernels.design import design_plan
from jetview.kernels.memory import pooled
from jetview.kernels.wavelets import Wavelets
from jetview.once import once

if _requested := os.environ.get("JETVIEW_ISA"):
    _core.select_isa(_requested)


class NativeBackend:
    def __init__(self, wavelets: Wavelets, tolerance: float) -> None:
        self._wavelets = wavelets
        self._plan = design_plan(wavelets, tolerance)
        self._reconstructor = lru_cache(maxsize=8)(self._make_reconstructor)

    def _make_reconstructor(self, radius: float) -> _core.Reconstructor:
        quadrant = self._wavelets.duals(np.arange(int(radius + 0.5) + 1.0))
        return _core.Reconstructor(self._plan, quadrant, radius)

    @once
    def _jit(self) -> Any:
        from jetview.kernels import jit  # numba takes longer to import than all the rest

        return jit

    def transform(self, images: Array, mode: str, out: Array, threads: int) -> None:
        _core.transform(self._plan, images, MODES.index(mode), out, threads)

    def respond(self, images: Array, mode: str, threads: int) -> Sequence[_core.Responses]:
        return _core.respond(self._plan, images, MODES.index(mode), threads)

    def jets(self, images: Array, mode: str, points: Float64, ready: Any, threads: int) -> Jets:
        return _core.jets(self._plan, images, MODES.index(mode), points, ready, threads)

    def displacement(self, target: Jets, found: Jets, threads: int) -> tuple[Float32, Float32]:
        return _core.displacement(self._plan, target, found, threads)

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

    def reconstruct(
        self, points: Float64, jets: Jets, radius: float, out: Float32, threads: int
    ) -> None:
        self._reconstructor(radius).run(points, jets, out, threads)

    def positions(
        self, points: Float64, samples: Float64, novels: Float64, weights: Float64
    ) -> Float64:
        out = np.empty((len(novels), *points.shape[1:]))
        self._jit.positions(points, samples, novels, weights, out)
        return out

    def blend(self, jets: Jets, weights: Float64) -> Jets:
        out = pooled((len(weights), jets[0].size), np.complex64)
        flat = jets.reshape(len(jets), -1)
        self._jit.blend(flat.view(np.float32), weights, out.view(np.float32))
        return out.reshape(len(weights), *jets.shape[1:])

    def errors(self, truths: Float32, index: Indices, images: Float32, max_shift: int) -> Float64:
        out = np.empty(len(images))
        self._jit.errors(truths, index, images, max_shift, out)
        return out
