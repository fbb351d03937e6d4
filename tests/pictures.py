"""Test pictures with known content."""

import numpy as np


def texture(shape, seed=0, slope=1.0):
    """Periodic noise in [0, 1] whose amplitude falls with frequency, as a photograph's does."""
    random = np.random.default_rng(seed)
    frequency = np.hypot(*np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij"))
    spectrum = np.fft.fft2(random.normal(size=shape)) / (frequency + 0.02) ** slope
    image = np.fft.ifft2(spectrum).real
    return (image - image.min()) / max(np.ptp(image), 1e-9)


def shifted(image, dx, dy):
    """By a Fourier shift, so that what was at x is at x + d."""
    fy, fx = np.meshgrid(*map(np.fft.fftfreq, image.shape), indexing="ij")
    return np.fft.ifft2(np.fft.fft2(image) * np.exp(-2j * np.pi * (fx * dx + fy * dy))).real


def points_in(shape, count, margin=0, seed=1):
    return np.random.default_rng(seed).uniform(
        margin, np.array(shape[::-1]) - 1 - margin, (count, 2)
    )
