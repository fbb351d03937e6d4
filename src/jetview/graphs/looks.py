"""What the magnitudes of a graph's jets say about where it is, even for another face or in clutter."""

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.graphs.shapes import as_complex

_FAINT = 0.1  # of the mean: a weaker jet has no clear orientation
# Clutter looks alike over this many of the longest wavelengths, and this much of it is unrelated.
_CLUTTER_WAVES, _CLUTTER_NOISE = 2.7, 0.3
_STRENGTH_WEIGHT = 0.7


def orientation_looks(magnitudes: Float32, orientations: int) -> Float32:
    """(channels, ...): which orientations stand out in each scale, whatever the contrast."""
    roots = np.sqrt(magnitudes).reshape(-1, orientations, *magnitudes.shape[1:])
    roots -= roots.mean(1, keepdims=True)
    looks = roots.reshape(magnitudes.shape)
    energy = np.einsum("i...,i...->...", looks, looks)
    looks /= np.sqrt(energy + _FAINT**2 * energy.mean() + 1e-30)
    return looks


def log_strength(magnitudes: Float32) -> Float32:
    strength = magnitudes.mean(0)
    logarithm: Float32 = np.log(strength + _FAINT * strength.mean() + 1e-30)
    return logarithm


def strength_look(excess: Float32) -> Float32:
    """From a logarithm of strength, less that of the surroundings."""
    return np.tanh(2 * excess)


def node_looks(magnitudes: Float32, orientations: int) -> Float32:
    """(..., N, channels) -> (channels + 1, ..., N), with the strength last."""
    channels_first = np.moveaxis(magnitudes, -1, 0)
    strength = log_strength(channels_first)
    excess = strength - strength.mean(-1, keepdims=True)
    return np.concatenate(
        [orientation_looks(channels_first, orientations), strength_look(excess)[None]]
    )


def discriminant(magnitudes: Float32, points: Float64, orientations: int, reach: float) -> Float32:
    """(channels + 1, N) weights for looks, from (graphs, N, channels). The mean look scores 1.

    A long edge or a stripy texture gives many nodes one look. As in Fisher's discriminant, what
    nearby nodes have in common therefore counts less than how they differ.
    """
    looks, places = node_looks(magnitudes, orientations).mean(1), as_complex(points)
    alike = np.exp(-abs(places[:, None] - places) / (_CLUTTER_WAVES * 2 * reach))
    whitened = np.linalg.solve(alike + _CLUTTER_NOISE * np.eye(len(places)), looks[:-1].T).T
    whitened /= np.sqrt(np.square(whitened).sum(0).mean()) + 1e-30
    weights = np.vstack([whitened, _STRENGTH_WEIGHT * looks[-1]])
    scaled: Float32 = (weights / ((weights * looks).sum() + 1e-30)).astype(np.float32)
    return scaled
