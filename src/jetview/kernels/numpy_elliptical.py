"""Transform and jets for elliptical envelopes, which are not separable, against the array API."""

import numpy as np
from array_api_compat import array_namespace

from jetview.arrays import AnyArray
from jetview.kernels.numpy_transform import ArrayTransform, PatchSums, like, rotation


class EllipticalTransform(ArrayTransform):
    def _filtered(self, spectrum: AnyArray, rows: slice, columns: slice) -> AnyArray:
        xp, (height, width), radius = array_namespace(spectrum), spectrum.shape[2:], self._radii[-1]
        steps = np.arange(-radius, radius + 1)
        taps = self._wavelets.on_square(steps.astype(np.float64))
        kernels = np.zeros((len(taps), height, width), np.complex64)
        places = (np.arange(len(taps))[:, None, None], steps[:, None] % height, steps % width)
        np.add.at(kernels, places, taps)
        gains = like(spectrum, np.fft.fft2(kernels), xp.complex64)
        return xp.fft.ifftn(spectrum * gains, axes=(2, 3))[:, :, rows, columns]

    def _patch_sums(self, on_device: AnyArray) -> PatchSums:
        return self._direct_sums

    def _direct_sums(self, patches: AnyArray, inside: AnyArray, fraction: AnyArray) -> AnyArray:
        xp, radius = array_namespace(patches), self._radii[-1]
        offsets = fraction[..., None] - like(fraction, np.arange(-radius, radius + 1), xp.float64)
        x, y = offsets[:, 0, None, :], offsets[:, 1, :, None]
        patches = patches * inside[:, 0, None, :] * inside[:, 1, :, None]
        sums = []
        for (kx, ky), (xx, xy, yy), peak in zip(
            self._wavelets.wave_vectors.tolist(), *self._wavelets.envelope_forms, strict=True
        ):
            exponent = xp.astype(
                float(xx) * x * x + float(xy) * x * y + float(yy) * y * y, xp.float32
            )
            wave = rotation(kx * x) * rotation(ky * y) - self._wavelets.dc
            sums.append(xp.sum(patches * xp.exp(exponent) * wave, axis=(1, 2)) * float(peak))
        return xp.stack(sums, axis=1)
