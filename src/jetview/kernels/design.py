"""Designs the decimating filter and the interpolation that together make one scale's envelope.

The native kernels keep a response only at nodes a stride apart. Along each axis they replace the
envelope g by

    g(x - u) ~ sum over the nearest few nodes p of weight_p(x) * h(p - u)

Both the taps of h and the weights are least-squares fits in frequency. The fits count most the
frequencies where pictures have their energy: near 0, which the carrier moves to -k.
"""

import math
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Float64
from jetview.kernels.ladder import Ladder

_TERMS = 8  # of the polynomials that give the weights
_NODES = np.cos(np.pi * (np.arange(_TERMS) + 0.5) / _TERMS)  # 2 * fraction - 1
_NODE_WEIGHTS = np.sqrt(np.sqrt(1 - _NODES**2) / np.sqrt(1 - _NODES**2).sum())
_MOST_TAPS = 7
_WIDEST_STRIDE = 0.72  # of the envelope's deviation; beyond it the nodes alias
_DIRECT_HALF_STRIDE = 4
# Shares of the tolerance; they add in squares.
_INTERPOLATION_SHARE, _TRUNCATION_SHARE = 0.7, 0.45


class _Envelope(NamedTuple):
    """The spectrum of h: a Gaussian times a polynomial in (stride * frequency)^2."""

    width: float
    stride: float
    correction: Float64

    def terms(self, frequencies: Float64) -> Float64:
        powers = np.vander((frequencies * self.stride) ** 2, len(self.correction), increasing=True)
        terms: Float64 = np.exp(-0.5 * (self.width * frequencies[:, None]) ** 2) * powers
        return terms

    def at(self, offsets: Float64) -> Float64:
        step = 0.2 / self.width
        frequencies = np.arange(step / 2, 10 / self.width, step)
        spectrum = self.terms(frequencies) @ self.correction
        values: Float64 = np.cos(offsets[..., None] * frequencies) @ spectrum * step / np.pi
        return values


class _Interpolation(NamedTuple):
    half_stride: int
    envelope: _Envelope
    weights: Float64  # (taps, _TERMS), at _NODES
    error: float


def design_plan(wavelets: Ladder, tolerance: float) -> _core.Plan | None:
    """None if an envelope is too narrow to reach this tolerance."""
    scales = []
    for k, width, radius in zip(
        wavelets.frequencies, wavelets.widths, wavelets.scale_radii(tolerance), strict=True
    ):
        fit = _cheapest_interpolation(k, width, _INTERPOLATION_SHARE * tolerance)
        if fit is None:
            return None
        envelope = _shortest_envelope(k, fit.envelope, _TRUNCATION_SHARE * tolerance)
        polynomial = np.linalg.solve(np.vander(_NODES, increasing=True), fit.weights.T).T
        scales.append(
            _core.ScaleDesign(
                k,
                width,
                fit.half_stride,
                radius,
                envelope.ravel().tolist(),
                polynomial.ravel().tolist(),
                _direct_envelope(k, width, fit, tolerance),
            )
        )
    dc = wavelets.dc if wavelets.dc_matters(tolerance) else 0.0
    return _core.Plan(scales, wavelets.orientations, dc, wavelets.dc_free)


def _direct_envelope(k: float, width: float, fit: _Interpolation, tolerance: float) -> list[float]:
    """The envelope's own taps, where the nodes would be so close that filtering each pixel is faster."""
    if fit.half_stride > _DIRECT_HALF_STRIDE:
        return []
    whole = _Envelope(width, 1, np.ones(1))
    taps: list[float] = _shortest_envelope(k, whole, _TRUNCATION_SHARE * tolerance)[0].tolist()
    return taps


def _picture_spectrum(k: float, highest: float, step: float) -> tuple[Float64, Float64]:
    """Frequencies from the carrier up to `highest`, and the power that each one stands for."""
    even = np.arange(step / 2, highest, step)
    near_dc = k * 0.3 ** np.arange(1, 5)
    # The integral of (k / distance)^2 over the distances that each frequency covers.
    power = step * (1 + k**2 / ((even - k) ** 2 + (0.3 * k) ** 2))
    peak = 0.5 * k**2 / near_dc
    return np.r_[even, k - near_dc, k + near_dc], np.r_[power, peak, peak]


def _fit_interpolation(k: float, width: float, taps: int, half_stride: int) -> _Interpolation:
    stride = half_stride / 2
    frequencies, power = _picture_spectrum(k, 8 / width, 0.25 / width)
    energy = power @ np.exp(-((width * frequencies) ** 2))
    # A picture's brightness, as orientations at these angles from this axis see it.
    angles = np.radians([0, 22.5, 45])
    brightness = 1000 * k * np.exp(-((width * k * np.sin(angles)) ** 2))
    frequencies, power = np.r_[frequencies, k * np.cos(angles)], np.r_[power, brightness]

    def weighted_waves(offsets: Float64) -> Float64:
        phases = np.outer(frequencies, offsets)
        waves: Float64 = np.stack([np.cos(phases), np.sin(phases)]) * np.sqrt(power)[:, None]
        return waves

    # Start from the blur of a B-spline with these taps; the correction finds the rest.
    narrowed = math.sqrt(width**2 - 1.2 * taps * stride**2 / 12)
    envelope = _Envelope(narrowed, stride, np.array([1.0, 0.0, 0.0, 0.0]))
    terms = envelope.terms(frequencies)
    nodes = weighted_waves((np.arange(taps) - (taps - 1) / 2) * stride)
    wanted = weighted_waves(_NODES * stride / 2) * np.exp(
        -0.5 * (width * frequencies[:, None]) ** 2
    )
    wanted = wanted.reshape(-1, _TERMS)
    for steps_left in reversed(range(4)):  # Gauss-Newton, with the weights projected out
        q, r = np.linalg.qr((nodes * (terms @ envelope.correction)[:, None]).reshape(-1, taps))
        weights = np.linalg.solve(r, q.T @ wanted)
        residual = (wanted - q @ (q.T @ wanted)) * _NODE_WEIGHTS
        if steps_left:
            slopes = (terms.T[1:, None, :, None] * (nodes @ weights)).reshape(-1, *wanted.shape)
            slopes = ((slopes - q @ (q.T @ slopes)) * _NODE_WEIGHTS).reshape(len(slopes), -1)
            envelope.correction[1:] += np.linalg.lstsq(slopes.T, residual.ravel(), rcond=None)[0]
    error = math.sqrt(2 * (residual**2).sum() / energy)  # two axes
    return _Interpolation(half_stride, envelope, weights, error)


def _cost_per_pixel(taps: int, width: float, half_stride: int) -> float:
    """The native kernels' relative time; the weights are fitted to measurements of them."""
    interpolation = 2.2 * taps
    vertical_pass = 8 * width / half_stride  # for each row of nodes, at every column
    horizontal_pass = (30 * width + 100) / half_stride**2  # for each node
    return interpolation + vertical_pass + horizontal_pass


def _cheapest_interpolation(k: float, width: float, allowed: float) -> _Interpolation | None:
    """More taps allow a longer stride: sampling gets dearer, filtering cheaper."""
    best, least_cost = None, math.inf
    widest = max(1, int(2 * _WIDEST_STRIDE * width))
    strides = np.unique(np.linspace(max(1, widest // 4), widest, 16).round().astype(int))
    for taps in range(3, _MOST_TAPS + 1):
        promising = math.inf
        for half_stride in strides[::-1].tolist():
            cost = _cost_per_pixel(taps, width, half_stride)
            if cost >= least_cost or half_stride > promising:
                continue
            fit = _fit_interpolation(k, width, taps, half_stride)
            if fit.error <= allowed:
                best, least_cost = fit, cost
            promising = half_stride * (allowed / fit.error) ** (1 / (taps + 9))
    return best


def _shortest_envelope(k: float, envelope: _Envelope, allowed: float) -> Float64:
    """(2, half_length): the taps of h centred on a pixel, and centred between two."""
    width = envelope.width
    full = np.arange(math.ceil(8 * width) + 1) + np.array([[0.0], [0.5]])
    ideal = envelope.at(full)
    counted = np.where(full == 0, 1.0, 2.0)  # the centre has no opposite tap
    frequencies, power = _picture_spectrum(k, min(math.pi, 3 * k), 0.15 / width)
    # The weight of k itself makes a flat patch give nothing.
    frequencies, power = np.r_[frequencies, k], np.r_[power, 1e5 * k]
    waves = np.cos(frequencies[:, None] * full[:, None]) * np.sqrt(power / np.pi)[:, None]
    waves *= counted[:, None]
    # The error as a quadratic form in the taps' deviations: the picture's part, then white noise.
    forms = waves.transpose(0, 2, 1) @ waves + counted[:, None] * np.eye(full.shape[1]) / 2
    energy = 2 / (2 * math.sqrt(math.pi) * width)
    half_length = max(2, int(width * math.sqrt(1.5 * math.log(1 / allowed))))
    while True:
        change = -ideal[..., None]
        kept = forms[:, :half_length]
        change[:, :half_length] = -np.linalg.solve(
            kept[..., :half_length], kept[..., half_length:] @ change[:, half_length:]
        )
        if (change.transpose(0, 2, 1) @ forms @ change).max() <= energy * allowed**2 / 2:
            taps: Float64 = (ideal + change[..., 0])[:, :half_length]
            return taps
        half_length += 1 + int(width) // 12
