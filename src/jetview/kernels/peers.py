"""The wavelets that scikit-image's and OpenCV's arguments describe, one for each broadcast element."""

import cmath
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from jetview.arrays import Float64
from jetview.kernels.ladder import normalised
from jetview.kernels.wavelets import Wavelet, check_channels

_ANGLE, _WIDTH = (-1e6, 1e6), (0.01, 1e6)
_LIMITS = {
    "frequency": (-100, 100),
    "theta": _ANGLE,
    "bandwidth": (0.01, 10),
    "sigma_x": _WIDTH,
    "sigma_y": _WIDTH,
    "n_stds": (0, math.inf),
    "offset": _ANGLE,
    "sigma": _WIDTH,
    "lambd": (0.01, math.inf),
    "gamma": (0, 100),
    "psi": _ANGLE,
    "ksize": (-math.inf, math.inf),
}


def skimage_wavelets(**arguments: Any) -> tuple[Wavelet, ...]:
    return tuple(_skimage_wavelet(**own) for own in _broadcast(arguments))


def opencv_wavelets(ksize: Any, **arguments: Any) -> tuple[Wavelet, ...]:
    """A tuple of two is one (width, height), as in OpenCV; other sequences broadcast."""
    width, height = ksize if isinstance(ksize, tuple) and len(ksize) == 2 else (ksize, ksize)
    sides = {"ksize width": width, "ksize height": height}
    return tuple(
        _opencv_wavelet(own.pop("ksize width"), own.pop("ksize height"), **own)
        for own in _broadcast(arguments | sides)
    )


def _skimage_wavelet(
    frequency: float,
    theta: float,
    bandwidth: float,
    n_stds: float,
    offset: float,
    sigma_x: float | None = None,
    sigma_y: float | None = None,
) -> Wavelet:
    k, octaves = 2 * math.pi * frequency, 2**bandwidth
    if not k and None in (sigma_x, sigma_y):
        raise ValueError("frequency=0 has no bandwidth: give sigma_x and sigma_y")
    usual = math.sqrt(2 * math.log(2)) * (octaves + 1) / (octaves - 1) / (abs(k) or 1)
    whole = normalised(k, theta, sigma_x or usual, sigma_y or usual)
    whole = whole._replace(peak=whole.peak * cmath.exp(1j * offset))
    if n_stds == math.inf:
        return whole
    x, y = _axis_extents(n_stds * whole.along, n_stds * whole.across, theta)
    return whole._replace(cut=(math.ceil(max(x, 1)), math.ceil(max(y, 1))))


def _opencv_wavelet(
    width: float, height: float, sigma: float, lambd: float, theta: float, gamma: float, psi: float
) -> Wavelet:
    if not gamma and not all(0 < side < math.inf for side in (width, height)):
        raise ValueError("gamma=0 gives an endless envelope: give ksize")
    across = sigma / gamma if gamma else math.inf
    x, y = (
        np.floor(side / 2) if side > 0 else round(extent)
        for side, extent in zip(
            (width, height), _axis_extents(3 * sigma, 3 * across, theta), strict=True
        )
    )
    cut = float(x), float(y)
    return Wavelet(2 * math.pi / lambd, theta, sigma, across, cmath.exp(1j * psi), cut)


def _axis_extents(along: float, across: float, theta: float) -> tuple[float, float]:
    """How far the ends of a turned ellipse's axes reach in x and in y."""
    c, s = abs(math.cos(theta)), abs(math.sin(theta))
    return max(along * c, across * s), max(along * s, across * c)


def _broadcast(arguments: dict[str, Any]) -> Iterator[dict[str, float]]:
    arrays = {name: _numbers(value, name) for name, value in arguments.items() if value is not None}
    try:
        together = np.broadcast(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise ValueError(
            f"the arguments do not broadcast: {shapes}; for every combination, give each its own axis"
        ) from None
    check_channels(together.size, "the number of filters")
    return (dict(zip(arrays, map(float, values), strict=True)) for values in together)


def _numbers(value: Any, name: str) -> Float64:
    array, (least, most) = np.asarray(value), _LIMITS[name.split()[0]]
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be a number or an array of numbers, got {value!r}")
    if (outside := array[~((array >= least) & (array <= most))]).size:
        raise ValueError(f"{name} must be between {least:g} and {most:g}, got {outside[0]}")
    return array
