"""A sample's dense correspondence: where each of its points lies in the views around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.geometry.window import Window
from jetview.model.codecs import opened, to_avif
from jetview.pictures.filters import enlarged, halved

_QUALITY, _SPEED = 60, 8
# Levels for a shift of one node, at most; and for the whole range of the stillness and of a confidence.
_SHIFT_LEVELS, _STILL_LEVELS, _CONFIDENCE_LEVELS = 8, 64, 24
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
    """One grey AVIF picture: the depth, the stillness, and at half their size the links' planes."""

    encoded: bytes
    window: Window
    links: Float64
    depths: tuple[float, float]  # at levels 0 and 255
    shift_unit: float  # nodes for each level

    @classmethod
    def of(cls, motion: Motion) -> "StoredMotion":
        low, high = float(motion.depth.min()), float(motion.depth.max()) + 1e-3
        unit = max(
            1 / _SHIFT_LEVELS,
            float(np.quantile(np.abs(motion.shifts), 0.999)) / 127 if len(motion.links) else 0,
        )
        rows, columns = _padded(motion.window.shape)

        def padded(planes: Sequence[Float32]) -> Float32:
            margins = (0, 0), (0, rows - len(motion.depth)), (0, columns - motion.depth.shape[1])
            return np.pad(planes, margins, "edge")

        full = padded(
            [(motion.depth - low) * (255 / (high - low)), motion.stillness * _STILL_LEVELS]
        )
        linked = []
        for shift, confidence in zip(motion.shifts, motion.confidence, strict=True):
            linked += [*(shift / unit + 128), confidence * _CONFIDENCE_LEVELS]
        bands = list(full)
        if linked:
            halves = halved(padded(linked + linked[-1:] * (len(linked) % 2)))
            bands += [np.hstack(pair) for pair in zip(halves[::2], halves[1::2], strict=True)]
        levels = np.rint(np.vstack(bands).clip(0, 255)).astype(np.uint8)
        return cls(
            to_avif(levels, _QUALITY, _SPEED), motion.window, motion.links, (low, high), unit
        )

    @property
    def shape(self) -> tuple[int, int]:
        """Of the encoded picture."""
        rows, columns = _padded(self.window.shape)
        return 2 * rows + (3 * len(self.links) + 1) // 2 * rows // 2, columns

    def decode(self) -> Motion:
        levels = np.asarray(opened(self.encoded).convert("L"), np.float32)
        (rows, columns), (low, high), count = self.window.shape, self.depths, len(self.links)
        height, width = _padded(self.window.shape)
        depth, stillness = levels[: 2 * height].reshape(2, height, width)[:, :rows, :columns]
        halves = (
            levels[2 * height :]
            .reshape(-1, height // 2, 2, width // 2)
            .swapaxes(1, 2)
            .reshape(-1, height // 2, width // 2)
        )
        linked = enlarged(halves[: 3 * count], (height, width)).reshape(count, 3, height, width)[
            ..., :rows, :columns
        ]
        return Motion(
            self.window,
            low + depth * ((high - low) / 255),
            (stillness * (2 / _STILL_LEVELS) - 0.5).clip(0, 1),  # exactly 0 or 1, but for its edges
            self.links,
            (linked[:, :2] - 128) * self.shift_unit,
            (linked[:, 2] / _CONFIDENCE_LEVELS).clip(0.02, 1),
        )


def _padded(shape: tuple[int, int]) -> tuple[int, int]:
    rows, columns = (side + -side % (2 * _BLOCK) for side in shape)
    return rows, columns
