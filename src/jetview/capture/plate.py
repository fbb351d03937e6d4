"""A textured backdrop that stands still, recovered from the pictures that show parts of it."""

import numpy as np

from jetview.arrays import Float32

_LEAST_SIGHTINGS = 3  # pictures that must agree on a pixel


def still_backdrop(pictures: list[Float32]) -> Float32 | None:
    """The backdrop behind these layers, if their borders are textured and alike."""
    if len(pictures) < 5 or len({picture.shape for picture in pictures}) > 1:
        return None
    colours = [layers[:-1] for layers in pictures]
    borders = _borders(colours)
    still, lag = np.median(borders, axis=0), max(1, borders.shape[2] // 100)
    roughness = np.abs(np.roll(still, lag, 1) + np.roll(still, -lag, 1) - 2 * still).max(0)
    if np.quantile(roughness, 0.6) <= max(4 * _noise(borders), 0.06 * np.ptp(colours[0])):
        return None
    return plate_of(colours)


def _borders(pictures: list[Float32]) -> Float32:
    """(pictures, colours, pixels), clockwise."""
    sides = ([p[:, 0], p[:, :, -1], p[:, -1, ::-1], p[:, ::-1, 0]] for p in pictures)
    return np.array([np.concatenate(four, 1) for four in sides])


def _noise(borders: Float32) -> float:
    return float(np.median(np.abs(np.diff(borders, axis=0)).max(1)))


def plate_of(pictures: list[Float32]) -> Float32:
    """Each pixel's most repeated colour: the backdrop recurs, and a turning object does not."""
    contrast = float(np.ptp(pictures[0]))
    tolerance = max(2.5 * _noise(_borders(pictures)), 0.015 * contrast)
    # Where the backdrop never shows, a level below all others makes every picture differ from it.
    plate = np.full_like(pictures[0], pictures[0].min() - 0.25 * contrast)
    most = np.full(plate.shape[1:], _LEAST_SIGHTINGS - 1)
    for candidate in pictures:
        total, sightings = np.zeros_like(plate), np.zeros_like(most)
        for picture in pictures:
            agrees = np.abs(picture - candidate).max(0) <= tolerance
            total += picture * agrees
            sightings += agrees
        np.divide(total, sightings, out=plate, where=sightings > most)
        np.maximum(most, sightings, out=most)
    return plate
