"""A cropped and scaled part of a picture, and the way between its pixels and the picture's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jetview.arrays import ArrayLike, Float64
from jetview.geometry.camera import Camera


class Window(NamedTuple):
    """Points have pixel centres at integers. Corners and boxes are in pixel edges, where the
    picture starts at 0. A leading axis of `corner` gives each of many cameras its own window."""

    corner: Float64  # (..., 2): x and y in the picture
    zoom: float  # the window's pixels for one of the picture's
    shape: tuple[int, int]  # in its own pixels

    @classmethod
    def whole(cls, shape: Sequence[int], zoom: float = 1) -> "Window":
        height, width = (max(1, round(side * zoom)) for side in shape[:2])
        return cls(np.zeros(2), zoom, (height, width))

    @classmethod
    def reduced(cls, shape: Sequence[int], factor: int) -> "Window":
        """The whole picture in blocks of this size, the last of which may be partial."""
        return cls(np.zeros(2), 1 / factor, (-(-shape[0] // factor), -(-shape[1] // factor)))

    @classmethod
    def around(cls, box: Float64, zoom: float = 1, margin: float = 0) -> "Window":
        """From a whole pixel, with at least `margin` of its own pixels around the (2, 2) box."""
        corner = np.floor(box[0] - margin / zoom)
        width, height = np.ceil((box[1] - corner) * zoom + margin).astype(int).tolist()
        return cls(corner, zoom, (height, width))

    @classmethod
    def centred(cls, point: Float64, zoom: float, half: int) -> "Window":
        """A square with `point` at its middle pixel, and `half` of its own pixels to each side."""
        return cls(point + 0.5 - (half + 0.5) / zoom, zoom, (2 * half + 1, 2 * half + 1))

    @property
    def box(self) -> Float64:
        return np.stack([self.corner, self.corner + np.array(self.shape[::-1]) / self.zoom])

    def clipped(self, shape: Sequence[int]) -> "Window":
        """The part that lies in a picture of this shape; it may be empty."""
        return Window.around(np.clip(self.box, 0, [shape[1], shape[0]]), self.zoom)

    def then(self, inner: "Window") -> "Window":
        """A window in this one's pixels, as a window of the picture."""
        return Window(self.corner + inner.corner / self.zoom, self.zoom * inner.zoom, inner.shape)

    def within(self, outer: "Window") -> "Window":
        """This window in the pixels of another window of the same picture."""
        return Window((self.corner - outer.corner) * outer.zoom, self.zoom / outer.zoom, self.shape)

    def to_window(self, points: ArrayLike) -> Float64:
        return (np.asarray(points, np.float64) + 0.5 - self.corner) * self.zoom - 0.5

    def to_picture(self, points: ArrayLike) -> Float64:
        return (np.asarray(points, np.float64) + 0.5) / self.zoom + self.corner - 0.5

    def camera(self, of_picture: Camera) -> Camera:
        return of_picture.resampled(self.zoom, self.corner)

    def picture_camera(self, of_window: Camera) -> Camera:
        return of_window.resampled(1 / self.zoom, -self.corner * self.zoom)
