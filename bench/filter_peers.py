"""Any list of kernels by OpenCV's filter2D and by planned pyFFTW, both preallocated.

Each peer is a callable from an image to (channels, H, W), with mirrored borders. With `real`, it
gives only the real parts. None of them pays for moving the channels last.
"""

import cv2
import numpy as np
import pyfftw

import jetview as jv

TUTORIAL_BANKS = {
    "scikit-image's 16": jv.GaborBank.from_skimage(
        [0.05, 0.25],
        theta=np.arange(4)[:, None, None] * np.pi / 4,
        sigma_x=[[1], [3]],
        sigma_y=[[1], [3]],
    ),
    "OpenCV's 16": jv.GaborBank.from_opencv(
        4, 10, theta=np.arange(16) * np.pi / 16, gamma=0.5, psi=0, ksize=31
    ),
}


class Filter2D:
    def __init__(self, bank, shape, real):
        taps = [wavelet.taps(bank.tolerance, False)[::-1, ::-1] for wavelet in bank.wavelets.each]
        parts = (np.real,) if real else (np.real, np.imag)
        self.kernels = [part(own).astype(np.float32) for own in taps for part in parts]
        self.out, self.real = np.empty((len(self.kernels), *shape), np.float32), real

    def __call__(self, image):
        for kernel, plane in zip(self.kernels, self.out, strict=True):
            cv2.filter2D(image, -1, kernel, plane)
        return self.out

    def at(self, x, y):
        values = self.out[:, y, x].T.copy()
        return values if self.real else values.view(np.complex64)


class PlannedFFTW:
    """One forward transform, and an inverse for each complex kernel or pair of real ones."""

    def __init__(self, bank, shape, real):
        taps = bank.filters()
        taps = taps[::2].real + 1j * taps[1::2].real if real else taps
        self.radius, self.real = taps.shape[1] // 2, real
        height, width = (_smooth_size(side + 2 * self.radius) for side in shape)
        self.after = height - shape[0] - self.radius, width - shape[1] - self.radius
        self.gains = (np.fft.fft2(taps, (height, width)) / (height * width)).astype(np.complex64)

        def empty(*lead):  # rows are padded so that a column does not fall into one cache set
            return pyfftw.empty_aligned((*lead, height, width + 8), np.complex64)[..., :width]

        def plan(source, target, direction):
            return pyfftw.FFTW(source, target, (0, 1), direction, ("FFTW_MEASURE",), 1, 2)

        self.image, self.spectrum, self.product, self.out = (
            empty(),
            empty(),
            empty(),
            empty(len(taps)),
        )
        self.forward = plan(self.image, self.spectrum, "FFTW_FORWARD")
        self.inverses = [plan(self.product, plane, "FFTW_BACKWARD") for plane in self.out]

    def __call__(self, image):
        r, (below, right) = self.radius, self.after
        self.image[:] = cv2.copyMakeBorder(image, r, below, r, right, cv2.BORDER_REFLECT_101)
        self.forward.execute()
        for gains, inverse in zip(self.gains, self.inverses, strict=True):
            np.multiply(self.spectrum, gains, self.product)
            inverse.execute()
        return self.out

    def at(self, x, y):
        values = self.out[:, y + 2 * self.radius, x + 2 * self.radius].T.copy()
        return values.view(np.float32) if self.real else values


def _smooth_size(least):
    """A multiple of 16 with small factors, which FFTW's vector code is quickest at."""
    return 16 * cv2.getOptimalDFTSize(-(-least // 16))


PEERS = {"filter2D": Filter2D, "pyFFTW": PlannedFFTW}
