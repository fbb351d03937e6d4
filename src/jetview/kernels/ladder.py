"""Regular banks: scales a fixed ratio apart, each with the same evenly spaced orientations."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from jetview.arrays import Complex128, Float64
from jetview.kernels.wavelets import Wavelet, Wavelets, check_channels, deviations_needed
from jetview.once import once

MIN_WIDTH, MAX_WIDTH = 0.2, 256.0
# Below these a response is too wide in frequency to be kept without its carrier.
_NARROW_BAND_WIDTH, _NARROW_BAND_SIGMA = 1.0, 1.5
# Envelope deviations that must separate a wave from its alias, so that a constant gives 0.
_ALIAS_CLEARANCE = 5.2


@dataclass(frozen=True)
class Ladder(Wavelets):
    """Round, whole and narrow in frequency: the wavelets that the separable kernels compute.

    psi_k(u) = gaussian(u; sigma / |k|) * (exp(i k.u) - dc)
    """

    orientations: int = field(compare=False)

    @once
    def frequencies(self) -> Float64:
        """|k| of each scale."""
        return np.array([wavelet.k for wavelet in self.each[:: self.orientations]])

    @once
    def widths(self) -> Float64:
        """Each scale's envelope deviation, in pixels."""
        return np.array([wavelet.along for wavelet in self.each[:: self.orientations]])

    @property
    def sigma(self) -> float:
        return self.each[0].k * self.each[0].along

    @property
    def dc(self) -> float:
        return math.exp(-(self.sigma**2) / 2) if self.dc_free else 0.0

    def dc_matters(self, tolerance: float) -> bool:
        """A picture's brightness can be several hundred times its responses."""
        return self.dc > 1e-3 * tolerance

    def scale_radii(self, tolerance: float) -> list[int]:
        deviations = deviations_needed(self.sigma, tolerance, self.dc_free)
        return [math.ceil(width * deviations) for width in self.widths]

    def taps(self, radii: tuple[int, int], tolerance: float = 0) -> Complex128:
        x, y = self._factors(radii[0])[0], self._factors(radii[1])[1]
        values: Complex128 = (y[..., None] * x[:, :, None]).sum(0)
        return values

    def _factors(self, radius: int) -> tuple[Complex128, Complex128]:
        """(2, channels, offsets) for x and for y: psi is the sum of the two outer products."""
        offsets = np.arange(-radius, radius + 1.0)
        envelope = gaussian(offsets, np.repeat(self.widths, self.orientations)[:, None])
        x, y = (envelope * np.exp(1j * np.outer(k, offsets)) for k in self.wave_vectors.T)
        return np.stack([x, -self.dc * envelope]), np.stack([y, envelope])

    def _gram(self) -> Float64:
        """Real and imaginary parts are orthogonal: one is even, the other odd."""
        x, y = self._factors(math.ceil(5 * self.widths[-1]))
        terms = [(a, b) for a in range(2) for b in range(2)]
        plain = np.sum([(x[a] @ x[b].T) * (y[a] @ y[b].T) for a, b in terms], 0)
        crossed = np.sum([(x[a] @ x[b].conj().T) * (y[a] @ y[b].conj().T) for a, b in terms], 0)
        gram = np.zeros((2 * self.channels,) * 2)
        gram[::2, ::2], gram[1::2, 1::2] = np.real([crossed + plain, crossed - plain]) / 2
        return gram


@lru_cache(maxsize=32)
def regular_wavelets(
    scales: int,
    orientations: int,
    k_max: float,
    ratio: float,
    sigma: float,
    aspect: float,
    dc_free: bool,
) -> Wavelets:
    """A `Ladder` wherever the wavelets allow it."""
    check_channels(scales * orientations, "scales x orientations")
    if not 0 < ratio < 1:
        raise ValueError(
            f"ratio, from one scale's |k| to the next, must be between 0 and 1, got {ratio}"
        )
    if not 0 < k_max <= math.pi:
        raise ValueError(f"k_max must be above 0 and at most pi, got {k_max}")
    frequencies = [k_max * ratio**v for v in range(scales)]
    finest = sigma / k_max
    narrowest, widest = (
        finest * min(1, aspect),
        sigma / max(frequencies[-1], 1e-30) * max(1, aspect),
    )
    if not (narrowest >= MIN_WIDTH and widest <= MAX_WIDTH):
        raise ValueError(
            f"envelopes (sigma / |k|) must be {MIN_WIDTH:g} to {MAX_WIDTH:g} pixels wide; "
            f"these are {narrowest:.3g} to {widest:.3g}"
        )
    each = tuple(
        normalised(k, math.pi * m / orientations, sigma / k, aspect * sigma / k)
        for k in frequencies
        for m in range(orientations)
    )
    least = max(_NARROW_BAND_WIDTH, _ALIAS_CLEARANCE / (2 * math.pi - k_max))
    if aspect == 1 and sigma >= _NARROW_BAND_SIGMA and finest >= least:
        return Ladder(each, dc_free, orientations)
    return Wavelets(each, dc_free)


def normalised(k: float, angle: float, along: float, across: float) -> Wavelet:
    """With an envelope whose integral is 1."""
    return Wavelet(k, angle, along, across, 1 / (2 * math.pi * along * across))


def gaussian(offsets: Float64, width: Float64 | float) -> Float64:
    values: Float64 = np.exp(-0.5 * (offsets / width) ** 2) / (math.sqrt(2 * math.pi) * width)
    return values
