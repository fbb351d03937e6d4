"""Views in working form: the object on black, upright, cropped, and at the scale that jets suit."""

import math
from dataclasses import replace

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.capture.capture import Capture, reduction_at_most
from jetview.geometry.camera import Camera, rolled
from jetview.geometry.window import Window
from jetview.pictures.resampling import cut, warp

_WHOLE_FRAME = 160  # working pixels; a picture up to this size is not worth cropping
_MARGIN = 0.15  # of the object's extent, for the views that were not probed
_UPRIGHT = 1.0  # degrees of roll that are left alone
_OVERSAMPLING = 1.5  # segmentation sees this much more than the working resolution


class WorkingViews:
    """One window for all views of a capture; `cameras` are the given ones as they see it."""

    def __init__(self, capture: Capture, cameras: Camera | None = None) -> None:
        self.capture, zoom = capture, capture.zoom
        self._factor = reduction_at_most(1 / (_OVERSAMPLING * zoom))
        self._keep = len(capture.frames) <= 1000  # small sets are read more than once
        boxes = capture.survey.boxes
        given = cameras or Camera.from_angles(np.zeros(len(capture.frames)), 0, capture.shape)
        roll = given.roll
        self._rolls = np.radians(roll) if np.abs(roll).max() > _UPRIGHT else None
        self.windows = self._fixed(boxes) if self._rolls is None else self._centred(boxes, given)
        self.shape, self.cameras = self.windows.shape, self.windows.camera(given)
        if self._rolls is not None:
            self._skewed, self.cameras = self.cameras, self._upright(self.cameras, self._rolls)
        self.radius = 0.55 * capture.extent * zoom

    def _fixed(self, boxes: Float64) -> Window:
        capture = self.capture
        box = Window.whole(capture.shape).box
        if box.max() * capture.zoom > _WHOLE_FRAME:
            margin = _MARGIN * capture.extent
            box = np.clip([boxes[:, 0].min(0) - margin, boxes[:, 1].max(0) + margin], *box)
        window = Window.around(box, capture.zoom)
        return window._replace(corner=np.tile(window.corner, (len(capture.frames), 1)))

    def _centred(self, boxes: Float64, cameras: Camera) -> Window:
        """Squares about the origin that hold the object however they are turned."""
        centres, zoom = cameras.centre + 0.5, self.capture.zoom
        spread = np.abs(boxes - centres[self.capture.survey.views, None]).max(1)
        half = math.ceil(min(1.3 * spread.max(), np.hypot(*spread.T).max()) * zoom) + 2
        return Window(centres - half / zoom, zoom, (2 * half, 2 * half))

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
        if self.windows.zoom != 1 or self.shape != self.capture.shape or self._rolls is not None:
            window = self.windows._replace(corner=self.windows.corner[index])
            layers = cut(layers, window.within(Window.reduced(self.capture.shape, self._factor)))
        if self._rolls is None:
            return layers
        return warp(layers, image_map(self.cameras[index], self._skewed[index]), self.shape)


def image_map(source: Camera, target: Camera) -> Float64:
    """(2, 3): from one camera's pixels to those of another that differs in roll, scale and shift."""
    linear = target.scale[:, None] * (target.rotation[:2] @ source.rotation[:2].T) / source.scale
    return np.column_stack([linear, target.centre - linear @ source.centre])
