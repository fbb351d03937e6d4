"""Jets at points without jetview's kernels."""

import numpy as np


class Gather:
    """Patches at whole pixels, and one matrix product per scale, at the bank's tolerance."""

    def __init__(self, bank):
        self.radii = bank.wavelets.scale_radii(bank.tolerance)
        self.filters = []
        for scale, radius in enumerate(self.radii):
            own = bank.filters(radius)[:, ::-1, ::-1].reshape(bank.scales, bank.orientations, -1)[
                scale
            ]
            self.filters.append(np.ascontiguousarray(own.T, np.complex64).view(np.float32))

    def __call__(self, image, points):
        widest = self.radii[-1]
        padded, (x, y) = np.pad(image, widest, "wrap"), np.rint(points).astype(int).T
        parts = []
        for radius, filters in zip(self.radii, self.filters, strict=True):
            windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * radius + 1,) * 2)
            rows, columns = y + widest - radius, x + widest - radius
            step = max(1, 150_000 // len(filters))  # patches that stay in cache
            blocks = (
                windows[rows[i : i + step], columns[i : i + step]] for i in range(0, len(x), step)
            )
            parts.append(
                np.concatenate([block.reshape(len(block), -1) @ filters for block in blocks])
            )
        return np.hstack(parts).view(np.complex64)


class FromDense:
    """A dense transform, read at whole pixels."""

    def __init__(self, transform):
        self.transform = transform

    def __call__(self, image, points):
        dense, (x, y) = self.transform(image), np.rint(points).astype(int).T
        return dense.reshape(len(dense), -1).take(y * image.shape[1] + x, axis=1).T
