"""Transform and jets of any wavelets, against the array API: whole FFTs and direct sums."""

from collections.abc import Iterator

import numpy as np
from array_api_compat import array_namespace

from jetview.arrays import AnyArray
from jetview.kernels import array_tools as tools
from jetview.kernels.array_tools import like, rotation
from jetview.kernels.backend import Mode
from jetview.kernels.wavelets import Wavelet, Wavelets


class FilterTransform:
    def __init__(self, wavelets: Wavelets, tolerance: float) -> None:
        self._wavelets, self._tolerance = wavelets, tolerance
        self._radii = wavelets.radii(tolerance)

    def transform(self, images: AnyArray, mode: Mode) -> AnyArray:
        """(B, H, W) -> (B, H, W, C)."""
        return array_namespace(images).stack(list(self.planes(images, mode)), axis=-1)

    def planes(self, images: AnyArray, mode: Mode) -> Iterator[AnyArray]:
        """(B, H, W) for one channel after another."""
        xp, (x, y), dc_free = array_namespace(images), self._radii.max(0), self._wavelets.dc_free
        levels = tools.levels_of(images, mode, dc_free)
        spectrum, rows, columns = tools.padded_spectrum(levels, mode, (int(y), int(x)))
        for wavelet in self._wavelets.each:
            taps = like(spectrum, wavelet.taps(self._tolerance, dc_free), xp.complex64)
            down, across = (
                _fourier_matrix(spectrum, size, count)
                for size, count in zip(spectrum.shape[2:], taps.shape, strict=True)
            )
            gains = down @ taps @ across.T
            yield xp.fft.ifftn(spectrum[:, 0, ...] * gains, axes=(1, 2))[:, rows, columns]

    def jets(self, images: AnyArray, mode: Mode, points: AnyArray, ready: None) -> AnyArray:
        """(B, H, W) at (1 or B, N, 2) -> (B, N, C)."""
        xp, count = array_namespace(images), images.shape[0]
        levels, widest = (
            tools.levels_of(images, mode, self._wavelets.dc_free),
            int(self._radii.max()),
        )

        def sums(patches: AnyArray, inside: AnyArray, fraction: AnyArray) -> AnyArray:
            patches = patches * inside[:, 0, None, :] * inside[:, 1, :, None]
            crops = (
                patches[:, widest - y : widest + y + 1, widest - x : widest + x + 1]
                for x, y in self._radii.tolist()
            )
            pairs = zip(self._wavelets.each, crops, strict=True)
            return xp.stack([self._sum(w, crop, fraction) for w, crop in pairs], axis=1)

        jets = tools.sum_patches(levels, mode, widest, *tools.point_rows(points, count), sums)
        return xp.reshape(jets, (count, points.shape[1], self._wavelets.channels))

    def _sum(self, wavelet: Wavelet, patches: AnyArray, fraction: AnyArray) -> AnyArray:
        xp, (xx, xy, yy), (kx, ky) = array_namespace(patches), wavelet.form, wavelet.wave_vector
        rows, columns = (like(fraction, _centred(side), xp.float64) for side in patches.shape[1:])
        x, y = fraction[:, 0, None, None] - columns, fraction[:, 1, None, None] - rows[:, None]
        envelope = xp.exp(xp.astype(xx * x * x + xy * x * y + yy * y * y, xp.float32))
        if self._wavelets.dc_free:
            total = xp.sum(envelope, axis=(1, 2), keepdims=True) + 1e-30
            patches = patches - xp.sum(patches * envelope, axis=(1, 2), keepdims=True) / total
        waved = patches * envelope * rotation(kx * x) * rotation(ky * y)
        return xp.sum(waved, axis=(1, 2)) * complex(wavelet.peak)


def _centred(count: int) -> AnyArray:
    return np.arange(count) - count // 2


def _fourier_matrix(other: AnyArray, size: int, count: int) -> AnyArray:
    """(size, count): from `count` taps about 0 to `size` frequencies."""
    turns = np.outer(np.fft.fftfreq(size), _centred(count))
    return like(other, np.exp(-2j * np.pi * turns), array_namespace(other).complex64)
