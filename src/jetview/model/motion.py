"""A sample's dense correspondence: where each of its points lies in the views around it."""

from dataclasses import dataclass

import numpy as np

from jetview.arrays import Array, Float32, Float64
from jetview.geometry.window import Window

_BITS = 12
_TOP = 2**_BITS - 1
_QUALITY, _SPEED = 70, 8
# Levels for a shift of one node, and for the whole range of the stillness and of a confidence.
_SHIFT_LEVELS, _STILL_LEVELS, _CONFIDENCE_LEVELS = 96, 1000, 400
_BLOCK = 8  # planes start at whole blocks of the codec


@dataclass(frozen=True, eq=False)
class Motion:
    """On a grid of nodes. A node turns with the object at its depth, unless it stands still.

    In each linked view it is found as if it had started from its place plus that link's shift.
    """

    window: Window  # from the capture's pixels to nodes
    depth: Float32  # (rows, columns), in world units from the origin
    stillness: Float32  # from 0 to 1
    links: Float64  # (K,): rising degrees of pan from the sample to each linked view
    shifts: Float32  # (K, 2, rows, columns), in nodes
    confidence: Float32  # (K, rows, columns): how well each node matches there, from 0 to 1

    def towards(self, degrees: float) -> Float32:
        """(3, rows, columns): the shift and confidence at this pan from the sample."""
        planes = np.zeros((3, *self.depth.shape), np.float32)
        side = np.flatnonzero(self.links * degrees > 0)[:: 1 if degrees > 0 else -1]
        planes[2] = not len(side)
        for link, one in zip(side, np.eye(len(side)), strict=True):
            knots = np.abs(self.links[side])
            if share := float(np.interp(abs(degrees), knots, one)):
                planes[2] += share * self.confidence[link]
                planes[:2] += share * min(1, abs(degrees / knots[0])) * self.shifts[link]
        return planes


@dataclass(frozen=True, eq=False)
class StoredMotion:
    """All planes one below the other, as a grey AVIF picture of 12 bits."""

    encoded: bytes
    window: Window
    links: Float64
    depth_range: tuple[float, float]

    @classmethod
    def of(cls, motion: Motion, depth_range: tuple[float, float]) -> "StoredMotion":
        import imagecodecs

        low, high = depth_range
        planes = [(motion.depth - low) * (_TOP / (high - low)), motion.stillness * _STILL_LEVELS]
        for shift, confidence in zip(motion.shifts, motion.confidence, strict=True):
            planes += [*(shift * _SHIFT_LEVELS + _TOP // 2), confidence * _CONFIDENCE_LEVELS]
        padded = np.pad(planes, ((0, 0), (0, -len(motion.depth) % _BLOCK), (0, 0)), "edge")
        levels = np.rint(np.vstack(list(padded)).clip(0, _TOP)).astype(np.uint16)
        encoded = imagecodecs.avif_encode(
            levels, _QUALITY, speed=_SPEED, bitspersample=_BITS, numthreads=1
        )
        return cls(bytes(encoded), motion.window, motion.links, depth_range)

    @property
    def shape(self) -> tuple[int, int]:
        """Of the encoded picture."""
        rows, columns = self.window.shape
        return (2 + 3 * len(self.links)) * (rows + -rows % _BLOCK), columns

    def decode(self) -> Motion:
        import imagecodecs

        levels: Array = imagecodecs.avif_decode(self.encoded, numthreads=1)
        (rows, columns), (low, high) = self.window.shape, self.depth_range
        planes = levels.reshape(2 + 3 * len(self.links), -1, columns)[:, :rows].astype(np.float32)
        linked = planes[2:].reshape(-1, 3, rows, columns)
        return Motion(
            self.window,
            low + planes[0] * ((high - low) / _TOP),
            (planes[1] * (2 / _STILL_LEVELS) - 0.5).clip(0, 1),  # exactly 0 or 1, but for its edges
            self.links,
            (linked[:, :2] - _TOP // 2) / _SHIFT_LEVELS,
            (linked[:, 2] / _CONFIDENCE_LEVELS).clip(0.02, 1),
        )
