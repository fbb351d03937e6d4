"""The float64 definition of a bank's wavelets, which both backends are built from."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jetview.arrays import Complex128, Float64

MAX_CHANNELS = 256
MIN_WIDTH, MAX_WIDTH = 1.0, 256.0
MIN_SIGMA = 1.5
# Envelope deviations that must separate a wave from its alias, so that a constant gives 0.
_ALIAS_CLEARANCE = 5.2


@dataclass(frozen=True)
class Wavelets:
    """psi_k(u) = gaussian(u; sigma / |k|) * (exp(i k.u) - dc), for every scale and orientation."""

    scales: int
    orientations: int
    k_max: float
    ratio: float
    sigma: float
    dc_free: bool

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
        narrowest, widest = self.widths[[0, -1]]
        if not (narrowest >= MIN_WIDTH and widest <= MAX_WIDTH):
            raise ValueError(
                f"envelopes (sigma / |k|) must be {MIN_WIDTH:g} to {MAX_WIDTH:g} pixels wide; "
                f"these are {narrowest:.3g} to {widest:.3g}"
            )
        if narrowest * (2 * math.pi - self.k_max) < _ALIAS_CLEARANCE:
            raise ValueError(
                f"with sigma = {self.sigma:.3g}, k_max = {self.k_max:.3g} is too close to the "
                "pixel grid's limit and would alias: lower k_max or raise sigma"
            )

    @property
    def channels(self) -> int:
        return self.scales * self.orientations

    @property
    def dc(self) -> float:
        return math.exp(-(self.sigma**2) / 2) if self.dc_free else 0.0

    def dc_matters(self, tolerance: float) -> bool:
        """A picture's brightness can be several hundred times its responses."""
        return self.dc > 1e-3 * tolerance

    @cached_property
    def frequencies(self) -> Float64:
        """|k| of each scale."""
        return self.k_max * self.ratio ** np.arange(self.scales, dtype=np.float64)

    @cached_property
    def widths(self) -> Float64:
        """Each scale's envelope deviation, in pixels."""
        return self.sigma / self.frequencies

    @cached_property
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
        return [math.ceil(w * math.sqrt(2 * math.log(margin / tolerance))) for w in self.widths]

    def factors(self, offsets: Float64) -> tuple[Complex128, Complex128]:
        """(2, channels, offsets) for x and for y: psi is the sum of the two outer products."""
        widths = np.repeat(self.widths, self.orientations)[:, None]
        envelope = gaussian(offsets, widths)
        x, y = (envelope * np.exp(1j * np.outer(k, offsets)) for k in self.wave_vectors.T)
        return np.stack([x, -self.dc * envelope]), np.stack([y, envelope])

    def on_square(self, offsets: Float64) -> Complex128:
        """(channels, y, x): psi at these offsets along both axes."""
        x, y = self.factors(offsets)
        values: Complex128 = (y[..., :, None] * x[..., None, :]).sum(0)
        return values

    def duals(self, offsets: Float64) -> Float64:
        """(2 * channels, y, x): what each float of a jet adds at these offsets from its vertex."""
        psi = self.on_square(-offsets)
        rows = np.stack([psi.real, psi.imag], 1).reshape(2 * self.channels, -1)
        duals: Float64 = self._inverse_gram @ rows
        return duals.reshape(-1, len(offsets), len(offsets))

    @cached_property
    def _inverse_gram(self) -> Float64:
        """Of the real and imaginary parts, which are orthogonal: one is even, the other odd."""
        radius = math.ceil(5 * self.widths[-1])
        x, y = self.factors(np.arange(-radius, radius + 1.0))
        terms = [(a, b) for a in range(2) for b in range(2)]
        plain = sum((x[a] @ x[b].T) * (y[a] @ y[b].T) for a, b in terms)
        conjugated = sum((x[a] @ x[b].conj().T) * (y[a] @ y[b].conj().T) for a, b in terms)
        gram = np.zeros((2 * self.channels,) * 2)
        gram[::2, ::2] = np.real(conjugated + plain) / 2
        gram[1::2, 1::2] = np.real(conjugated - plain) / 2
        # Dense banks are redundant; dropping what they cannot resolve keeps noise from blowing up.
        unit = np.outer(*[np.diag(gram) ** -0.5] * 2)
        inverse: Float64 = np.linalg.pinv(gram * unit, rcond=1e-4, hermitian=True) * unit
        return inverse


def gaussian(offsets: Float64, width: Float64 | float) -> Float64:
    values: Float64 = np.exp(-0.5 * (offsets / width) ** 2) / (math.sqrt(2 * math.pi) * width)
    return values
