"""Similarities between jets; both backends share them."""

import numpy as np

from jetview.arrays import Array, Float32, Float64, Jets


def unit(vectors: Array) -> Float32:
    """Rows scaled to length 1; a zero row stays zero."""
    length = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    scaled: Float32 = vectors / np.where(length > 0, length, 1)
    return scaled


def cosine(a: Array, b: Array) -> Float32:
    scale = np.sqrt(np.vecdot(a, a)) * np.sqrt(np.vecdot(b, b))
    values: Float32 = np.vecdot(a, b) / np.where(scale > 0, scale, 1)
    return values


def magnitude(a: Jets, b: Jets) -> Float32:
    return cosine(np.abs(a), np.abs(b))


def phase(a: Jets, b: Jets) -> Float32:
    return cosine(a.view(np.float32), b.view(np.float32))


def canberra(a: Jets, b: Jets) -> Float32:
    first, second = unit(np.abs(a)), unit(np.abs(b))
    total = first + second
    values: Float32 = 1 - (np.abs(first - second) / np.where(total > 0, total, 1)).mean(-1)
    return values


def phase_diff(a: Jets, b: Jets) -> Float32:
    product = a * b.conj()
    size = np.abs(product)
    values: Float32 = (product.real / np.where(size > 0, size, 1)).mean(-1)
    return values


def phase_diff_plus_canberra(a: Jets, b: Jets) -> Float32:
    return (phase_diff(a, b) + canberra(a, b)) / 2


def moved(jets: Jets, shifts: Float32, wave_vectors: Float64) -> Jets:
    """J(x + d) is about J(x) exp(i k.d)."""
    angles = shifts @ wave_vectors.T.astype(np.float32)
    turn = np.empty_like(jets)
    turn.real, turn.imag = np.cos(angles), np.sin(angles)
    turn *= jets
    return turn


# Each kind's function, and whether the displacement between the jets is removed first.
KINDS = {
    "magnitude": (magnitude, False),
    "phase": (phase, False),
    "disparity": (phase, True),
    "canberra": (canberra, False),
    "phase_diff": (phase_diff, True),
    "phase_diff_plus_canberra": (phase_diff_plus_canberra, True),
}
