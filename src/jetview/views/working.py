"""Views in working form: the object on black, upright, cropped, and at the scale that jets suit."""

import math
from dataclasses import replace

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.geometry.camera import Camera, rolled
from jetview.pictures.layers import crop_and_zoom, warp
from jetview.views.capture import Capture

_WHOLE_FRAME = 160  # working pixels; a picture up to this size is not worth cropping
_MARGIN = 0.15  # of the object's extent, for the views that were not probed
_UPRIGHT = 1.0  # degrees of roll that are left alone
_OVERSAMPLING = 1.5  # segmentation sees this much more than the working resolution


class WorkingViews:
    """One window for all views of a capture; `cameras` are the given ones as they see it."""

    def __init__(
        self, capture: Capture, cameras: Camera | None = None, zoom: float | None = None
    ) -> None:
        self.capture, self.zoom = capture, capture.zoom if zoom is None else zoom
        self._factor = capture.factor_for(_OVERSAMPLING * self.zoom)
        self._keep = len(capture.frames) <= 1000  # small sets are read more than once
        boxes = capture.survey.boxes
        given = cameras or Camera.from_angles(np.zeros(len(capture.frames)), 0, capture.shape)
        roll = given.roll
        self._rolls = np.radians(roll) if np.abs(roll).max() > _UPRIGHT else None
        if self._rolls is None:
            self._corners, size = self._fixed_window(boxes)
        else:
            self._corners, size = self._centred_windows(boxes, given)
        self.shape = (int(size[1]), int(size[0]))
        self.cameras = given.resampled(self.zoom, self._corners)
        if self._rolls is not None:
            self._skewed, self.cameras = self.cameras, self._upright(self.cameras, self._rolls)
        self.radius = 0.55 * capture.extent * self.zoom

    def _fixed_window(self, boxes: Float64) -> tuple[Float64, Float64]:
        low, high = np.zeros(2), np.array(self.capture.shape[::-1], np.float64)
        if high.max() * self.zoom > _WHOLE_FRAME:
            margin = _MARGIN * self.capture.extent
            low = np.maximum(low, np.floor(boxes[:, 0].min(0) - margin))
            high = np.minimum(high, boxes[:, 1].max(0) + margin)
        return np.tile(low, (len(self.capture.frames), 1)), np.ceil((high - low) * self.zoom)

    def _centred_windows(self, boxes: Float64, cameras: Camera) -> tuple[Float64, Float64]:
        """Squares about the origin that hold the object however they are turned."""
        centres = cameras.centre + 0.5
        reach = np.abs(boxes - centres[self.capture.survey.views, None]).max(1)
        half = math.ceil(min(1.3 * reach.max(), np.hypot(*reach.T).max()) * self.zoom) + 2
        return centres - half / self.zoom, np.full(2, 2.0 * half)

    @staticmethod
    def _upright(cameras: Camera, rolls: Float64) -> Camera:
        """The same cameras turned back about their axes, with square pixels and the origin where it was."""
        rotation = rolled(cameras.rotation, -rolls)
        offset = (rotation[:, :2] @ cameras.rotation[:, :2].mT @ cameras.offset[..., None])[..., 0]
        scale = cameras.scale[:, [0, 0]]
        return replace(
            cameras,
            rotation=rotation,
            scale=scale,
            offset=offset,
            principal=cameras.centre - scale * offset,
        )

    def layers(self, index: int) -> Float32:
        layers = self.capture.layers(index, self._factor, self._keep)
        if self.zoom != 1 or self.shape != self.capture.shape or self._rolls is not None:
            corner, zoom = self._corners[index] / self._factor, self.zoom * self._factor
            layers = crop_and_zoom(layers, corner, zoom, self.shape)
        if self._rolls is None:
            return layers
        return warp(layers, image_map(self.cameras[index], self._skewed[index]), self.shape)

    def to_working(self, cameras: Camera) -> Camera:
        """For a window that is not turned."""
        return cameras.resampled(self.zoom, self._corners)

    def to_pictures(self, cameras: Camera) -> Camera:
        """The reverse of `to_working`, with a world unit that is one pixel of the pictures."""
        cameras = cameras.resampled(1 / self.zoom, -self._corners * self.zoom)
        return replace(
            cameras, scale=cameras.scale * self.zoom, distance=cameras.distance / self.zoom
        )


def image_map(source: Camera, target: Camera) -> Float64:
    """(2, 3): from one camera's pixels to those of another that differs in roll, scale and shift."""
    linear = target.scale[:, None] * (target.rotation[:2] @ source.rotation[:2].T) / source.scale
    return np.column_stack([linear, target.centre - linear @ source.centre])
