"""The float64 definition of any list of Gabor wavelets, which both backends are built from."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jetview.arrays import Complex128, Float64, Indices
from jetview.once import once

MAX_CHANNELS = 256
MAX_EXTENT = 2000  # pixels from the centre of a filter
MAX_TAPS = 1 << 26  # channels times the area of the largest filter
_EXACT = 1e-6  # the tolerance at which a wavelet counts as whole


class Wavelet(NamedTuple):
    """psi(u) = peak * exp(-(a / along)^2 / 2 - (b / across)^2 / 2) * (exp(i k a) - dc).

    a and b are u's parts along and across `angle`. psi is 0 beyond `cut` pixels in x and in y.
    """

    k: float
    angle: float
    along: float
    across: float
    peak: complex
    cut: tuple[float, float] = (math.inf, math.inf)

    @property
    def wave_vector(self) -> tuple[float, float]:
        return self.k * math.cos(self.angle), self.k * math.sin(self.angle)

    @property
    def form(self) -> tuple[float, float, float]:
        """The envelope is exp(xx x^2 + xy x y + yy y^2)."""
        c, s = math.cos(self.angle), math.sin(self.angle)
        a, b = -0.5 / self.along**2, -0.5 / self.across**2
        return a * c * c + b * s * s, 2 * (a - b) * c * s, a * s * s + b * c * c

    def radii(self, tolerance: float, dc_free: bool) -> tuple[int, int]:
        """In x and y: `cut`, or less if the envelope has died down before."""
        deviations = deviations_needed(abs(self.k) * self.along, tolerance, dc_free)
        c, s = math.cos(self.angle), math.sin(self.angle)
        across = min(self.across, 1e12)  # infinity times 0 is not a number
        widths = math.hypot(self.along * c, across * s), math.hypot(self.along * s, across * c)
        x, y = (
            math.ceil(min(w * deviations, cut)) for w, cut in zip(widths, self.cut, strict=True)
        )
        return x, y

    def taps(self, tolerance: float, dc_free: bool) -> Complex128:
        """psi at the whole pixels within its radii. With `dc_free`, they sum to 0."""
        x, y = (np.arange(-r, r + 1.0) for r in self.radii(tolerance, dc_free))
        (xx, xy, yy), (kx, ky), y = self.form, self.wave_vector, y[:, None]
        envelope = np.exp(xx * x * x + xy * x * y + yy * y * y)
        values: Complex128 = envelope * (np.exp(1j * kx * x) * np.exp(1j * ky * y))
        if dc_free:
            values -= envelope * (values.sum() / envelope.sum())
        return values * self.peak


def deviations_needed(sigma: float, tolerance: float, dc_free: bool) -> float:
    """Where an envelope with `sigma` radians of its wave to a deviation can be cut off."""
    # The cut lets brightness leak in; more so with few waves under the envelope.
    margin = 3 * max(1, 2 * math.pi / max(sigma, 1.5)) ** 2 * (1 if dc_free else 10)
    return math.sqrt(2 * math.log(margin / tolerance))


@dataclass(frozen=True)
class Wavelets:
    each: tuple[Wavelet, ...]
    dc_free: bool

    def check_size(self, tolerance: float) -> None:
        x, y = self.radii(tolerance).max(0).tolist()
        if max(x, y) > MAX_EXTENT or self.channels * (2 * x + 1) * (2 * y + 1) > MAX_TAPS:
            raise ValueError(
                f"{self.channels} filters of up to {2 * x + 1} x {2 * y + 1} pixels are too large: "
                f"the limits are {2 * MAX_EXTENT + 1} a side and {MAX_TAPS >> 20} million taps"
            )

    @property
    def channels(self) -> int:
        return len(self.each)

    @once
    def wave_vectors(self) -> Float64:
        """(channels, 2): k as (x, y)."""
        vectors = np.array([wavelet.wave_vector for wavelet in self.each])
        vectors.flags.writeable = False
        return vectors

    @once
    def groups(self) -> Indices:
        """Each channel's scale. Those of one scale differ only in angle, cut and phase."""
        numbers: dict[tuple[float, ...], int] = {}
        return np.array(
            [numbers.setdefault((w.k, w.along, w.across), len(numbers)) for w in self.each]
        )

    @once
    def reach(self) -> float:
        return math.pi / min((abs(w.k) for w in self.each if w.k), default=math.pi)

    def radii(self, tolerance: float) -> Indices:
        """(channels, 2), as (x, y)."""
        return np.array([wavelet.radii(tolerance, self.dc_free) for wavelet in self.each])

    def taps(self, radii: tuple[int, int], tolerance: float = _EXACT) -> Complex128:
        """(channels, 2 y + 1, 2 x + 1): the wavelets, cropped or padded to these radii."""
        x, y = radii
        out = np.zeros((self.channels, 2 * y + 1, 2 * x + 1), np.complex128)
        for wavelet, plane in zip(self.each, out, strict=True):
            own = wavelet.taps(tolerance, self.dc_free)
            rows, columns = np.minimum(own.shape, plane.shape) // 2
            _centre(plane, rows, columns)[...] = _centre(own, rows, columns)
        return out

    def duals(self, radius: int) -> Float64:
        """(2 * channels, y, x): what each float of a jet adds around its vertex."""
        psi = self.taps((radius, radius))[:, ::-1, ::-1]
        duals: Float64 = self._inverse_gram @ _real_rows(psi)
        return duals.reshape(-1, *psi.shape[1:])

    @once
    def _inverse_gram(self) -> Float64:
        # Dense banks are redundant; dropping what they cannot resolve keeps noise from blowing up.
        gram = self._gram()
        energy = np.diag(gram)
        pair = energy.reshape(-1, 2).sum(1).repeat(2)
        unit = np.outer(*[np.where(energy > 1e-12 * pair, energy, np.inf) ** -0.5] * 2)
        inverse: Float64 = np.linalg.pinv(gram * unit, rcond=1e-4, hermitian=True) * unit
        return inverse

    def _gram(self) -> Float64:
        """Of the real and imaginary parts."""
        x, y = self.radii(1e-3).max(0).tolist()
        rows = _real_rows(self.taps((x, y)))
        return rows @ rows.T


def _real_rows(psi: Complex128) -> Float64:
    return np.stack([psi.real, psi.imag], 1).reshape(2 * len(psi), -1)


def _centre(plane: Complex128, rows: int, columns: int) -> Complex128:
    y, x = (side // 2 for side in plane.shape)
    return plane[y - rows : y + rows + 1, x - columns : x + columns + 1]


def check_channels(count: int, what: str) -> None:
    if not 1 <= count <= MAX_CHANNELS:
        raise ValueError(f"{what} must be from 1 to {MAX_CHANNELS}, got {count}")
