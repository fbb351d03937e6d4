"""A small picture's responses without their carriers, by two real matrix products for each scale.

    baseband(x) = sum over pixels u of I(u) exp(-i k.u) g(x - u)

Each component has its own filter along x. With their carriers in y removed, all share that along y.
"""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Float32, Float64, Indices, Jets
from jetview.kernels.array_tools import extended_index
from jetview.kernels.backend import Mode, axis_modes
from jetview.kernels.ladder import gaussian


class BasebandProducts:
    """For (scales, components, 2) waves, and pixels up to `margin` outside pictures of one shape."""

    def __init__(
        self,
        waves: Float64,
        widths: Float64,
        radii: Sequence[int],
        shape: tuple[int, int],
        mode: Mode,
        margin: int,
    ) -> None:
        (height, width), (y_mode, x_mode) = shape, axis_modes(mode)
        self._shape, self._scales = (height + 2 * margin, width + 2 * margin, *waves.shape[:2]), []
        for k, deviation, radius in zip(waves, widths, radii, strict=True):
            y, rows, down = _axis(height, y_mode, margin, radius, deviation)
            x, columns, envelope = _axis(width, x_mode, margin, radius, deviation)
            across = np.zeros((width, width + 2 * margin, len(k)), np.complex64)
            np.add.at(
                across, columns, envelope.T[..., None] * np.exp(-1j * np.outer(x, k[:, 0]))[:, None]
            )
            carrier = np.exp(-1j * np.outer(y, k[:, 1])).astype(np.complex64)
            # Repeated along x, since NumPy is slow over a short last axis.
            carrier = np.tile(carrier, width + 2 * margin)
            self._scales.append((rows, across.view(np.float32).reshape(width, -1), carrier, down))

    def __call__(self, levels: Float32) -> Jets:
        """(B, H, W) -> (B, H + 2 margin, W + 2 margin, components)."""
        out = np.empty((len(levels), *self._shape), np.complex64)
        whole = np.dtype((np.void, out.strides[-2]))  # a scale's components are copied as one
        for scale, (rows, across, carrier, down) in enumerate(self._scales):
            along_x = (levels[:, rows] @ across).view(np.complex64)
            along_x *= carrier
            out.view(whole)[..., scale, 0] = (down @ along_x.view(np.float32)).view(whole)
        return out.reshape(*out.shape[:3], -1)


def _axis(
    size: int, mode: str, margin: int, radius: int, deviation: float
) -> tuple[Indices, Indices, Float32]:
    """The positions that are summed over, their pixels, and the envelope from each result to each."""
    reach = 0 if mode == "constant" else margin + radius
    positions = np.arange(-reach, size + reach)
    offsets = np.arange(-margin, size + margin, 1.0)[:, None] - positions
    envelope = gaussian(offsets, deviation) * (abs(offsets) <= 1.3 * radius)  # no denormals
    return positions, extended_index(positions, size, mode)[0], envelope.astype(np.float32)
