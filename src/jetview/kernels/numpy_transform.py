"""The NumPy backend's transform and jets, written against the array API so that GPUs run them too.

A wavelet is a modulated Gaussian less a plain one. Both kinds are filtered as `components`, each
separable and narrow in frequency, and combined at the end.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace, device

from jetview.arrays import AnyArray, Float64
from jetview.kernels.wavelets import Wavelets, gaussian

_MOST_TAPS = 10
# From (N, side, side) patches, (N, 2, side) weights of their columns and rows, and (N, 2) offsets of
# the points from their centres, to (N, components).
PatchSums = Callable[[AnyArray, AnyArray, AnyArray], AnyArray]


class Dense(NamedTuple):
    """Components with their carriers removed, for pixels up to `margin` outside the images."""

    baseband: AnyArray  # (B, H + 2 margin, W + 2 margin, components)
    margin: int

    @property
    def nbytes(self) -> int:
        return 8 * math.prod(self.baseband.shape)


class ArrayTransform:
    def __init__(self, wavelets: Wavelets, tolerance: float) -> None:
        self._wavelets = wavelets
        self._radii = wavelets.radii(tolerance)
        self._dc = wavelets.dc if wavelets.dc_matters(tolerance) and wavelets.is_round else 0.0
        per_scale = wavelets.wave_vectors.reshape(wavelets.scales, -1, 2)
        if self._dc:
            per_scale = np.pad(per_scale, ((0, 0), (0, 1), (0, 0)))
        self._waves = per_scale  # (scales, components of a scale, 2)
        self._taps = _lagrange_taps(wavelets, tolerance)
        self._spectra = lru_cache(maxsize=8)(self._make_spectra)

    def transform(self, images: AnyArray, mode: str) -> AnyArray:
        """(B, H, W) -> (B, H, W, C)."""
        return self._combine(self._convolve(self._levels(images, mode), mode, 0))

    def jets(self, images: AnyArray, mode: str, points: AnyArray, ready: Dense | None) -> AnyArray:
        """(B, H, W) at (1 or B, N, 2) -> (B, N, C)."""
        xp, (count, height, width) = array_namespace(images), images.shape
        if not bool(xp.all(xp.abs(points) < 1e9)):
            raise ValueError("points must be finite and within 1e9 pixels")
        points = xp.reshape(xp.broadcast_to(points, (count, *points.shape[1:])), (-1, 2))
        view = xp.arange(points.shape[0], device=device(images)) // max(1, points.shape[0] // count)
        corner = like(points, [width, height], xp.float64)
        inside = bool(xp.all((points >= -1) & (points <= corner)))
        patch_work = points.shape[0] * sum((2 * r + 1) ** 2 for r in self._radii)
        dense_work = 12 * self._wavelets.channels * count * (height + 100) * (width + 100)
        if inside and points.shape[0] and self._taps and (ready or dense_work < patch_work):
            jets = self.sample(ready or self.respond(images, mode), view, points)
        else:
            jets = self._sum_patches(self._levels(images, mode), mode, view, points)
        return xp.reshape(jets, (count, points.shape[0] // count, self._wavelets.channels))

    def respond(self, images: AnyArray, mode: str) -> Dense:
        xp, margin = array_namespace(images), (self._taps or _MOST_TAPS) // 2 + 1
        dense = self._convolve(self._levels(images, mode), mode, margin)
        kx, ky = self._waves.reshape(-1, 2).T
        y, x = (np.arange(size) - margin for size in dense.shape[1:3])
        dense *= like(dense, np.exp(-1j * np.outer(y, ky))[:, None], xp.complex64)
        dense *= like(dense, np.exp(-1j * np.outer(x, kx)), xp.complex64)
        return Dense(dense, margin)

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

        return self._combine(_in_blocks(block, view, points, taps**2 * components))

    def _levels(self, images: AnyArray, mode: str) -> AnyArray:
        xp = array_namespace(images)
        full_scale = 255 if images.dtype == xp.uint8 else 65535 if images.dtype == xp.uint16 else 1
        levels = xp.astype(images, xp.float32) / full_scale
        if not bool(xp.all(xp.isfinite(levels))):
            raise ValueError("image holds NaN, infinity or values too large for float32")
        if self._wavelets.dc_free and mode != "constant":
            # A constant has no response; removing one spares float32 from cancelling it.
            levels -= xp.mean(levels, axis=(1, 2), keepdims=True)
        return levels

    def _make_spectra(self, size: int, axis: int) -> Float64:
        """(size, components): each component's response along one axis. It is real."""
        aliases = 2 * np.pi * (np.fft.fftfreq(size) + np.arange(-2, 3)[:, None])
        detuning = aliases[..., None, None] - self._waves[..., axis]
        spectra = np.exp(-0.5 * (detuning * self._wavelets.widths[:, None]) ** 2).sum(0)
        # Products of smaller values would be denormal, which is slow.
        return np.where(spectra > 1e-12, spectra, 0).reshape(size, -1)

    def _convolve(self, levels: AnyArray, mode: str, margin: int) -> AnyArray:
        xp, kept = array_namespace(levels), []
        for axis in (1, 2):
            size = levels.shape[axis]
            before = 0 if mode == "wrap" and not margin else self._radii[-1] + margin
            # Zeros beyond one edge serve the other edge too.
            total = size + before + (margin if mode == "constant" else before)
            positions = xp.arange(_fast_size(total) if before else size, device=device(levels))
            index, inside = _extend(positions - before, size, mode)
            levels = xp.take(levels, index, axis=axis)
            levels = levels * (inside[:, None] if axis == 1 else inside)
            kept.append(slice(before - margin, before + size + margin))
        spectrum = xp.fft.fftn(xp.astype(levels, xp.complex64), axes=(1, 2))[:, None, ...]
        dense = self._filtered(spectrum, *kept)
        channels_last = xp.permute_dims(dense, (0, 2, 3, 1))
        return xp.reshape(xp.reshape(channels_last, (-1,)), channels_last.shape)

    def _filtered(self, spectrum: AnyArray, rows: slice, columns: slice) -> AnyArray:
        """(B, 1, H, W) -> (B, components, rows, columns)."""
        xp = array_namespace(spectrum)
        down, across = (
            like(spectrum, self._spectra(spectrum.shape[axis], 3 - axis).T, xp.float32)
            for axis in (2, 3)
        )
        along_x = xp.fft.ifft(spectrum * across[:, None, :], axis=3)[..., columns]
        return xp.fft.ifft(along_x * down[:, :, None], axis=2)[:, :, rows, :]

    def _sum_patches(
        self, levels: AnyArray, mode: str, view: AnyArray, points: AnyArray
    ) -> AnyArray:
        xp, (_, height, width) = array_namespace(levels), levels.shape
        flat, widest = xp.reshape(levels, (-1,)), self._radii[-1]
        steps = xp.arange(-widest, widest + 1, device=device(levels))
        sums = self._patch_sums(levels)

        def block(view: AnyArray, points: AnyArray) -> AnyArray:
            nearest = xp.round(points)
            pixel, fraction = xp.astype(nearest, xp.int64), points - nearest
            x, x_inside = _extend(pixel[:, 0:1] + steps, width, mode)
            y, y_inside = _extend(pixel[:, 1:2] + steps, height, mode)
            index = ((view[:, None] * height + y) * width)[:, :, None] + x[:, None, :]
            patches = xp.reshape(xp.take(flat, xp.reshape(index, (-1,))), index.shape)
            return sums(patches, xp.stack([x_inside, y_inside], axis=1), fraction)

        return self._combine(_in_blocks(block, view, points, (2 * widest + 1) ** 2))

    def _patch_sums(self, on_device: AnyArray) -> PatchSums:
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
                rows = _complex(rows[:, :n, :], rows[:, n:, :]) * envelope[:, 0:1, :]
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


def rotation(angles: AnyArray) -> AnyArray:
    """exp(i angles) as complex64; wrapping first keeps large angles exact."""
    xp = array_namespace(angles)
    wrapped = xp.astype(angles - 2 * math.pi * xp.round(angles / (2 * math.pi)), xp.float32)
    return _complex(xp.cos(wrapped), xp.sin(wrapped))


def _complex(real: AnyArray, imaginary: AnyArray) -> AnyArray:
    xp = array_namespace(real)
    return xp.astype(imaginary, xp.complex64) * 1j + real


def like(other: AnyArray, values: Any, dtype: Any) -> AnyArray:
    xp = array_namespace(other)
    return xp.asarray(np.array(values, order="C"), dtype=dtype, device=device(other))


def _in_blocks(block: Any, view: AnyArray, points: AnyArray, values_per_point: int) -> AnyArray:
    """Blocks that fit a CPU's cache, or that keep a GPU busy."""
    xp, count = array_namespace(points), points.shape[0]
    on_cpu = "cpu" in str(device(points)).lower()
    step = max(1, (1 << (18 if on_cpu else 26)) // values_per_point)
    spans = [slice(i, min(i + step, count)) for i in range(0, max(count, 1), step)]
    return xp.concat([block(view[span], points[span, :]) for span in spans])


def _extend(index: AnyArray, size: int, mode: str) -> tuple[AnyArray, AnyArray]:
    """The pixel that stands for each index, and 1 or 0 for whether it counts."""
    xp = array_namespace(index)
    counts = xp.astype(((index >= 0) & (index < size)) | (mode != "constant"), xp.float32)
    if mode != "reflect":
        return index % size, counts
    folded = index % (2 * size)
    return xp.minimum(folded, 2 * size - 1 - folded), counts


def _fast_size(least: int) -> int:
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in (1, 3, 5, 9, 15, 25, 27))


def _lagrange_taps(wavelets: Wavelets, tolerance: float) -> int:
    """The fewest that interpolate this narrow a response within tolerance, or 0 if none do."""
    width = wavelets.widths[0] * min(1, wavelets.aspect)
    brightness = 200 * math.exp(-(wavelets.sigma**2) / 2)
    for taps in range(2, _MOST_TAPS + 1, 2):
        derivative = math.sqrt(math.prod(range(1, 2 * taps, 2))) / (width * math.sqrt(2)) ** taps
        remainder = math.prod(i + 0.5 for i in range(taps // 2)) ** 2 / math.factorial(taps)
        if (1.5 * derivative + brightness * wavelets.k_max**taps) * remainder <= tolerance:
            return taps
    return 0
