"""A view cropped to its object."""

from typing import NamedTuple

from jetview.arrays import Float32
from jetview.capture.capture import Capture
from jetview.geometry.camera import Camera
from jetview.geometry.window import Window
from jetview.pictures.layers import object_box
from jetview.pictures.resampling import cut

_MARGIN = 4


class Cutout(NamedTuple):
    layers: Float32
    camera: Camera  # for these pixels
    window: Window  # of the picture

    @property
    def factor(self) -> int:
        """By which the picture was reduced."""
        return round(1 / self.window.zoom)


def cut_out(capture: Capture, index: int, camera: Camera, factor: int) -> Cutout:
    layers = capture.layers(index, factor)
    crop = Window.around(object_box(layers[-1] > 0), margin=_MARGIN).clipped(layers.shape[1:])
    window = Window.reduced(capture.shape, factor).then(crop)
    return Cutout(cut(layers, crop), window.camera(camera), window)
