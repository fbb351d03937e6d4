"""The transform and jets of a `Ladder`, written against the array API so that GPUs run them too.

A wavelet is a modulated Gaussian less a plain one. Both kinds are filtered as `components`, each
separable and narrow in frequency, and combined at the end.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace, device

from jetview.arrays import AnyArray, Float64
from jetview.kernels import array_tools as tools
from jetview.kernels.array_tools import complex_of, like, rotation
from jetview.kernels.backend import Mode
from jetview.kernels.ladder import Ladder, gaussian
from jetview.kernels.numpy_products import BasebandProducts

_MOST_TAPS = 10
_LONGEST_BY_PRODUCTS = 256  # pixels a side, up to which matrix products beat padded FFTs


class Dense(NamedTuple):
    """Components with their carriers removed, for pixels up to `margin` outside the images."""

    baseband: AnyArray  # (B, H + 2 margin, W + 2 margin, components)
    margin: int

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(side - 2 * self.margin for side in self.baseband.shape[1:3])

    @property
    def nbytes(self) -> int:
        return 8 * math.prod(self.baseband.shape)


class LadderTransform:
    def __init__(self, wavelets: Ladder, tolerance: float) -> None:
        self._wavelets = wavelets
        self._radii = wavelets.scale_radii(tolerance)
        self._dc = wavelets.dc if wavelets.dc_matters(tolerance) else 0.0
        per_scale = wavelets.wave_vectors.reshape(-1, wavelets.orientations, 2)
        if self._dc:
            per_scale = np.pad(per_scale, ((0, 0), (0, 1), (0, 0)))
        self._waves = per_scale  # (scales, components of a scale, 2)
        self._taps = _lagrange_taps(wavelets, tolerance)
        self._products = lru_cache(maxsize=4)(
            partial(BasebandProducts, self._waves, wavelets.widths, self._radii)
        )
        self._last_gains: tuple[Any, ...] = (None,)

    def transform(self, images: AnyArray, mode: Mode) -> AnyArray:
        """(B, H, W) -> (B, H, W, C)."""
        if mode == "wrap" or not _suits_products(images):  # wrapping needs no padding
            return self._combine(self._convolve(images, mode, 0))
        return self._combine(self._turned(self._baseband(images, mode, 0), 0, 1j))

    def jets(self, images: AnyArray, mode: Mode, points: AnyArray, ready: Dense | None) -> AnyArray:
        """(B, H, W) at (1 or B, N, 2) -> (B, N, C)."""
        xp, (count, height, width) = array_namespace(images), images.shape
        view, points = tools.point_rows(points, count)
        corner = like(points, [width, height], xp.float64)
        inside = bool(xp.all((points >= -1) & (points <= corner)))
        patch_work = points.shape[0] * sum((2 * r + 1) ** 2 for r in self._radii)
        dense_work = 12 * self._wavelets.channels * count * (height + 100) * (width + 100)
        if inside and points.shape[0] and self._taps and (ready or dense_work < patch_work):
            jets = self.sample(ready or self.respond(images, mode), view, points)
        else:
            levels, sums = tools.levels_of(images, mode, self._wavelets.dc_free), self._sums(points)
            jets = self._combine(
                tools.sum_patches(levels, mode, self._radii[-1], view, points, sums)
            )
        return xp.reshape(jets, (count, points.shape[0] // count, self._wavelets.channels))

    def respond(self, images: AnyArray, mode: Mode) -> Dense:
        margin = (self._taps or _MOST_TAPS) // 2 + 1
        if _suits_products(images):
            return Dense(self._baseband(images, mode, margin), margin)
        return Dense(self._turned(self._convolve(images, mode, margin), margin, -1j), margin)

    def _baseband(self, images: AnyArray, mode: Mode, margin: int) -> AnyArray:
        levels = tools.levels_of(images, mode, self._wavelets.dc_free)
        return self._products(images.shape[1:], mode, margin)(levels)

    def _turned(self, dense: AnyArray, margin: int, sense: complex) -> AnyArray:
        """Times exp(sense k.x), in place."""
        xp, (kx, ky) = array_namespace(dense), self._waves.reshape(-1, 2).T
        y, x = (np.arange(size) - margin for size in dense.shape[1:3])
        dense *= like(dense, np.exp(sense * np.outer(y, ky))[:, None], xp.complex64)
        dense *= like(dense, np.exp(sense * np.outer(x, kx)), xp.complex64)
        return dense

    def sample(self, dense: Dense, view: AnyArray, points: AnyArray) -> AnyArray:
        """Lagrange interpolation at points within a pixel of the images."""
        xp, taps = array_namespace(points), self._taps or _MOST_TAPS
        _, rows, columns, components = dense.baseband.shape
        table = xp.reshape(dense.baseband, (-1, components))
        steps = np.arange(taps) - (taps // 2 - 1)
        offsets = like(points, (steps[:, None] * columns + steps).ravel(), xp.int64)
        lagrange = like(points, np.linalg.inv(np.vander(steps, increasing=True)), xp.float64)
        powers = xp.arange(taps, dtype=xp.float64, device=device(points))
        waves = like(points, self._waves.reshape(-1, 2).T, xp.float64)

        def block(view: AnyArray, points: AnyArray) -> AnyArray:
            pixel = xp.floor(points)
            weights = xp.astype((points - pixel)[..., None] ** powers @ lagrange, xp.float32)
            weights = xp.reshape(weights[:, 1, :, None] * weights[:, 0, None, :], (-1, 1, taps**2))
            pixel = xp.astype(pixel, xp.int64) + dense.margin
            index = ((view * rows + pixel[:, 1]) * columns + pixel[:, 0])[:, None] + offsets
            nodes = xp.take(table, xp.reshape(index, (-1,)), axis=0)
            nodes = xp.reshape(nodes, (-1, taps**2, components))
            return (xp.astype(weights, xp.complex64) @ nodes)[:, 0, :] * rotation(points @ waves)

        return self._combine(tools.in_blocks(block, view, points, taps**2 * components))

    def _gains(self, spectrum: AnyArray) -> tuple[AnyArray, AnyArray]:
        """(components, H, 1) and (components, 1, W)."""
        xp, (height, width), last = array_namespace(spectrum), spectrum.shape[2:], self._last_gains
        if last[0] != (key := (xp, str(device(spectrum)), height, width)):
            down = like(spectrum, self._spectra(height, 1).T[:, :, None], xp.complex64)
            across = like(spectrum, self._spectra(width, 0).T[:, None, :], xp.complex64)
            last = self._last_gains = key, down, across
        return last[1], last[2]

    def _spectra(self, size: int, axis: int) -> Float64:
        """(size, components): each component's response along one axis. It is real."""
        aliases = 2 * np.pi * (np.fft.fftfreq(size) + np.arange(-2, 3)[:, None])
        detuning = aliases[..., None, None] - self._waves[..., axis]
        spectra = np.exp(-0.5 * (detuning * self._wavelets.widths[:, None]) ** 2).sum(0)
        # Products of smaller values would be denormal, which is slow.
        return np.where(spectra > 1e-9, spectra, 0).reshape(size, -1)

    def _convolve(self, images: AnyArray, mode: Mode, margin: int) -> AnyArray:
        xp, radius = array_namespace(images), self._radii[-1]
        levels = tools.levels_of(images, mode, self._wavelets.dc_free)
        spectrum, rows, columns = tools.padded_spectrum(levels, mode, (radius, radius), margin)
        down, across = self._gains(spectrum)
        if tools.on_cpu(images):  # one axis at a time, so that the second has less to do
            along_x = xp.fft.ifft(spectrum * across, axis=3)[..., columns]
            return tools.channels_last(xp.fft.ifft(along_x * down, axis=2)[:, :, rows, :])
        # A GPU's time goes into passes over its memory, so the channels only seem to be last.
        area = spectrum.shape[2] * spectrum.shape[3]
        dense = xp.fft.ifftn(spectrum * (down * across / area), axes=(2, 3), norm="forward")
        return xp.permute_dims(dense[:, :, rows, columns], (0, 2, 3, 1))

    def _sums(self, on_device: AnyArray) -> Callable[[AnyArray, AnyArray, AnyArray], AnyArray]:
        xp, widest = array_namespace(on_device), self._radii[-1]
        steps = like(on_device, np.arange(-widest, widest + 1), xp.float32)
        waves = like(on_device, self._waves.reshape(-1, 2).T, xp.float64)
        tables = []
        for k, radius in zip(self._waves, self._radii, strict=True):
            x, y = np.exp(-1j * k.T[..., None] * np.arange(-radius, radius + 1))
            real_y = like(on_device, np.concatenate([y.real, y.imag]), xp.float32)
            tables.append((like(on_device, x, xp.complex64), real_y))

        def sums(patches: AnyArray, inside: AnyArray, fraction: AnyArray) -> AnyArray:
            distance, parts = steps - xp.astype(fraction, xp.float32)[..., None], []
            for (x_wave, y_wave), radius, deviation in zip(
                tables, self._radii, self._wavelets.widths.tolist(), strict=True
            ):
                part, n = slice(widest - radius, widest + radius + 1), x_wave.shape[0]
                envelope = xp.exp(-0.5 * (distance[..., part] / deviation) ** 2) * inside[..., part]
                envelope *= float(gaussian(np.zeros(()), deviation))
                rows = (y_wave * envelope[:, 1:2, :]) @ patches[:, part, part]
                rows = complex_of(rows[:, :n, :], rows[:, n:, :]) * envelope[:, 0:1, :]
                parts.append(xp.sum(rows * x_wave, axis=2))
            return xp.concat(parts, axis=1) * rotation(fraction @ waves)

        return sums

    def _combine(self, components: AnyArray) -> AnyArray:
        if not self._dc:
            return components
        xp, lead = array_namespace(components), components.shape[:-1]
        scales = xp.reshape(components, (*lead, *self._waves.shape[:2]))
        jets = scales[..., :-1] - self._dc * scales[..., -1:]
        return xp.reshape(jets, (*lead, self._wavelets.channels))


def _suits_products(images: AnyArray) -> bool:
    return isinstance(images, np.ndarray) and max(images.shape[1:]) <= _LONGEST_BY_PRODUCTS


def _lagrange_taps(wavelets: Ladder, tolerance: float) -> int:
    """The fewest that interpolate this narrow a response within tolerance, or 0 if none do."""
    width = wavelets.widths[0]
    brightness = 200 * math.exp(-(wavelets.sigma**2) / 2)
    for taps in range(2, _MOST_TAPS + 1, 2):
        derivative = math.sqrt(math.prod(range(1, 2 * taps, 2))) / (width * math.sqrt(2)) ** taps
        remainder = math.prod(i + 0.5 for i in range(taps // 2)) ** 2 / math.factorial(taps)
        if (
            1.5 * derivative + brightness * wavelets.frequencies[0] ** taps
        ) * remainder <= tolerance:
            return taps
    return 0
