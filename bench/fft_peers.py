"""The dense transform by FFT libraries at their best: planned, complex64, preallocated, pruned.

Each peer is a callable from an image to (channels, H, W), with wrapped borders. That layout is the
one that suits FFTs; none of them pays for moving the channels last.
"""

from functools import partial

import numpy as np


def spectra(bank, size, axis):
    """(channels, size): the bank's frequency response along x (axis 0) or y (axis 1)."""
    wavelets = bank.wavelets
    widths = np.repeat(wavelets.widths, bank.orientations)[:, None]
    aliases = 2 * np.pi * (np.fft.fftfreq(size) + np.arange(-1, 2)[:, None, None])
    waves = (bank.wave_vectors[:, axis, None], 0)
    return [np.exp(-0.5 * ((aliases - k) * widths) ** 2).sum(0) for k in waves]


def filters(bank, shape):
    """Yields each channel's (H, W) frequency response, scaled for an unnormalised inverse."""
    (x, plain_x), (y, plain_y) = spectra(bank, shape[1], 0), spectra(bank, shape[0], 1)
    for j in range(bank.channels):
        response = np.outer(y[j], x[j]) - bank.wavelets.dc * np.outer(plain_y[j], plain_x[j])
        response[np.abs(response) < 1e-12] = 0
        yield (response / response.size).astype(np.complex64)


def runs(used):
    """The slices where `used` is true: one, or two if the band wraps."""
    edges = np.flatnonzero(np.diff(np.r_[0, used, 0]))
    return [slice(*pair) for pair in edges.reshape(-1, 2)]


def strong(response, tolerance):
    return np.abs(response) > tolerance * np.abs(response).max()


class PrunedFFTW:
    """Inverts only the band's columns, then every row."""

    def __init__(self, bank, shape):
        import pyfftw

        def plan(source, target, axes, direction="FFTW_BACKWARD"):
            return pyfftw.FFTW(source, target, axes, direction, ("FFTW_MEASURE",), 1, 2)

        def empty(*shape):
            return pyfftw.empty_aligned(shape, np.complex64)

        height, width = shape
        # Rows are padded so that a column does not fall into one cache set.
        self.image, half = (empty(height, width + 8)[:, :width] for _ in range(2))
        spectrum, product = empty(width, height + 8)[:, :height], empty(width, height)
        self.out = empty(bank.channels, *shape)
        self.forward = plan(self.image.T, spectrum, (0, 1), "FFTW_FORWARD")
        responses = [response.T.copy() for response in filters(bank, shape)]
        bands = [strong(response, bank.tolerance).any(1) for response in responses]
        # Whole cache lines of columns, which also keeps FFTW's vector code usable.
        bands = [np.repeat(np.add.reduceat(b, range(0, width, 4)) > 0, 4)[:width] for b in bands]
        self.steps, plans = [], {}
        for j, response in enumerate(responses):
            self.steps += [partial(half[:, c].fill, 0) for c in runs(bands[j - 1] & ~bands[j])]
            for c in runs(bands[j]):
                lines = product[: c.stop - c.start]
                if str(c) not in plans:
                    plans[str(c)] = plan(lines, half[:, c].T, (1,))
                self.steps.append(partial(np.multiply, spectrum[c], response[c].copy(), lines))
                self.steps.append(plans[str(c)].execute)
            self.steps.append(plan(half, self.out[j], (1,)).execute)
        half[:] = 0

    def __call__(self, image):
        self.image[:] = image
        self.forward.execute()
        for step in self.steps:
            step()
        return self.out


class PrunedOpenCV:
    """Multiplies only the band's rows. OpenCV's 2-D transform beats its own pruned 1-D ones."""

    def __init__(self, bank, shape):
        import cv2

        spectrum, product = np.zeros((2, *shape), np.complex64)
        self.out = np.empty((bank.channels, *shape), np.complex64)
        self.forward = partial(cv2.dft, dst=pairs(spectrum), flags=cv2.DFT_COMPLEX_OUTPUT)
        responses = list(filters(bank, shape))
        bands = [strong(response, bank.tolerance).any(1) for response in responses]
        self.steps = []
        for j, response in enumerate(responses):
            self.steps += [partial(product[r].fill, 0) for r in runs(bands[j - 1] & ~bands[j])]
            for r in runs(bands[j]):
                self.steps.append(partial(np.multiply, spectrum[r], response[r].copy(), product[r]))
            self.steps.append(partial(cv2.dft, pairs(product), pairs(self.out[j]), cv2.DFT_INVERSE))

    def __call__(self, image):
        self.forward(image)
        for step in self.steps:
            step()
        return self.out


class ScipyFFT:
    def __init__(self, bank, shape):
        self.filters = np.array(list(filters(bank, shape)))

    def __call__(self, image):
        import scipy.fft

        product = self.filters * scipy.fft.fft2(image)
        return scipy.fft.ifft2(product, norm="forward", overwrite_x=True)


def pairs(array):
    return array.view(np.float32).reshape(*array.shape, 2)


FASTEST = {"pyFFTW": PrunedFFTW, "cv2.dft": PrunedOpenCV}
