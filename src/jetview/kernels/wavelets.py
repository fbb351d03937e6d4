"""The float64 definition of a bank's wavelets, which both backends are built from."""

import math
from dataclasses import dataclass

import numpy as np

from jetview.arrays import Complex128, Float64
from jetview.once import once

MAX_CHANNELS = 256
MIN_WIDTH, MAX_WIDTH = 1.0, 256.0
MIN_SIGMA = 1.5
# Envelope deviations that must separate a wave from its alias, so that a constant gives 0.
_ALIAS_CLEARANCE = 5.2


@dataclass(frozen=True)
class Wavelets:
    """psi_k(u) = gaussian(u; sigma / |k|) * (exp(i k.u) - dc), for every scale and orientation.

    Across the wave, the envelope is `aspect` times as wide as along it.
    """

    scales: int
    orientations: int
    k_max: float
    ratio: float
    sigma: float
    dc_free: bool
    aspect: float = 1.0

    def __post_init__(self) -> None:
        if self.channels > MAX_CHANNELS:
            raise ValueError(
                f"scales x orientations must be at most {MAX_CHANNELS}, got {self.channels}"
            )
        if not 0 < self.ratio < 1:
            raise ValueError(
                f"ratio, from one scale's |k| to the next, must be between 0 and 1, got {self.ratio}"
            )
        if not 0 < self.k_max <= math.pi:
            raise ValueError(f"k_max must be above 0 and at most pi, got {self.k_max}")
        if not self.sigma >= MIN_SIGMA:
            raise ValueError(f"sigma must be at least {MIN_SIGMA}, got {self.sigma}")
        narrowest, widest = self.widths[[0, -1]] * sorted([1, self.aspect])
        if not (narrowest >= MIN_WIDTH and widest <= MAX_WIDTH):
            raise ValueError(
                f"envelopes (sigma / |k|) must be {MIN_WIDTH:g} to {MAX_WIDTH:g} pixels wide; "
                f"these are {narrowest:.3g} to {widest:.3g}"
            )
        if self.widths[0] * (2 * math.pi - self.k_max) < _ALIAS_CLEARANCE:
            raise ValueError(
                f"with sigma = {self.sigma:.3g}, k_max = {self.k_max:.3g} is too close to the "
                "pixel grid's limit and would alias: lower k_max or raise sigma"
            )

    @property
    def channels(self) -> int:
        return self.scales * self.orientations

    @property
    def is_round(self) -> bool:
        return self.aspect == 1

    @property
    def dc(self) -> float:
        return math.exp(-(self.sigma**2) / 2) if self.dc_free else 0.0

    def dc_matters(self, tolerance: float) -> bool:
        """A picture's brightness can be several hundred times its responses."""
        return self.dc > 1e-3 * tolerance

    @once
    def frequencies(self) -> Float64:
        """|k| of each scale."""
        return self.k_max * self.ratio ** np.arange(self.scales, dtype=np.float64)

    @once
    def widths(self) -> Float64:
        """Each scale's envelope deviation, in pixels."""
        return self.sigma / self.frequencies

    @once
    def wave_vectors(self) -> Float64:
        """(channels, 2): k as (x, y)."""
        angles = np.pi * np.arange(self.orientations) / self.orientations
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        vectors: Float64 = np.multiply.outer(self.frequencies, directions).reshape(-1, 2)
        vectors.flags.writeable = False
        return vectors

    def radii(self, tolerance: float) -> list[int]:
        """Where each scale's envelope can be cut off."""
        # The cut lets brightness leak in; more so with few waves under the envelope.
        margin = 3 * max(1, 2 * math.pi / self.sigma) ** 2 * (1 if self.dc_free else 10)
        deviations = max(1, self.aspect) * math.sqrt(2 * math.log(margin / tolerance))
        return [math.ceil(width * deviations) for width in self.widths]

    @once
    def envelope_forms(self) -> tuple[Float64, Float64]:
        """Each channel's envelope is peak * exp(xx x^2 + xy x y + yy y^2): (channels, 3), and peaks."""
        along = np.repeat(self.widths, self.orientations) ** -2.0
        across = along / self.aspect**2
        c, s = self.wave_vectors.T / np.repeat(self.frequencies, self.orientations)
        terms = [
            along * c * c + across * s * s,
            2 * (along - across) * c * s,
            along * s * s + across * c * c,
        ]
        return -0.5 * np.column_stack(terms), np.sqrt(along * across) / (2 * math.pi)

    def factors(self, offsets: Float64) -> tuple[Complex128, Complex128]:
        """(2, channels, offsets) for x and for y: a round psi is the sum of the two outer products."""
        widths = np.repeat(self.widths, self.orientations)[:, None]
        envelope = gaussian(offsets, widths)
        x, y = (envelope * np.exp(1j * np.outer(k, offsets)) for k in self.wave_vectors.T)
        return np.stack([x, -self.dc * envelope]), np.stack([y, envelope])

    def on_square(self, offsets: Float64) -> Complex128:
        """(channels, y, x): psi at these offsets along both axes."""
        (forms, peaks), x, y = self.envelope_forms, offsets, offsets[:, None]
        (xx, xy, yy), (kx, ky) = forms.T[..., None, None], self.wave_vectors.T[..., None, None]
        envelope = peaks[:, None, None] * np.exp(xx * x * x + xy * x * y + yy * y * y)
        values: Complex128 = envelope * (np.exp(1j * kx * x) * np.exp(1j * ky * y) - self.dc)
        return values

    def duals(self, offsets: Float64) -> Float64:
        """(2 * channels, y, x): what each float of a jet adds at these offsets from its vertex."""
        psi = self.on_square(-offsets)
        rows = np.stack([psi.real, psi.imag], 1).reshape(2 * self.channels, -1)
        duals: Float64 = self._inverse_gram @ rows
        return duals.reshape(-1, len(offsets), len(offsets))

    @once
    def _inverse_gram(self) -> Float64:
        """Of the real and imaginary parts, which are orthogonal: one is even, the other odd."""
        plain, conjugated = self._inner_products()
        gram = np.zeros((2 * self.channels,) * 2)
        gram[::2, ::2] = np.real(conjugated + plain) / 2
        gram[1::2, 1::2] = np.real(conjugated - plain) / 2
        # Dense banks are redundant; dropping what they cannot resolve keeps noise from blowing up.
        unit = np.outer(*[np.diag(gram) ** -0.5] * 2)
        inverse: Float64 = np.linalg.pinv(gram * unit, rcond=1e-4, hermitian=True) * unit
        return inverse

    def _inner_products(self) -> tuple[Complex128, Complex128]:
        """Of the wavelets with each other, and with each other's conjugates."""
        radius = math.ceil(5 * self.widths[-1] * max(1, self.aspect))
        offsets = np.arange(-radius, radius + 1.0)
        if not self.is_round:
            psi = self.on_square(offsets).reshape(self.channels, -1)
            return psi @ psi.T, psi @ psi.conj().T
        x, y = self.factors(offsets)
        terms = [(a, b) for a in range(2) for b in range(2)]
        plain = np.sum([(x[a] @ x[b].T) * (y[a] @ y[b].T) for a, b in terms], 0)
        return plain, np.sum([(x[a] @ x[b].conj().T) * (y[a] @ y[b].conj().T) for a, b in terms], 0)


def least_width(k: float) -> float:
    """The narrowest envelope, in pixels, that a wave of this frequency may have."""
    return max(MIN_WIDTH, MIN_SIGMA / k, _ALIAS_CLEARANCE / (2 * math.pi - k))


def gaussian(offsets: Float64, width: Float64 | float) -> Float64:
    values: Float64 = np.exp(-0.5 * (offsets / width) ** 2) / (math.sqrt(2 * math.pi) * width)
    return values
