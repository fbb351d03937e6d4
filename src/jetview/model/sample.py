"""Sample views: as they are stored, and as the renderer reads them."""

import io
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops

from jetview.arrays import Bytes, Float32, Float64
from jetview.capture.capture import Capture
from jetview.geometry.camera import Camera
from jetview.geometry.pose import Pose
from jetview.geometry.screen import screen_matrix
from jetview.geometry.window import Window
from jetview.model.cutout import Cutout
from jetview.model.surface import Surface
from jetview.pictures.filters import blur, fill_in, least_around
from jetview.pictures.resampling import cut

BACKDROP_SIDE = 32
_QUALITY = 93
_SHARPENING = 0.15  # blending views that are never quite aligned blurs by about this much
_UPSAMPLED_BELOW = 400  # pixels; bilinear look-ups would blur a smaller picture visibly
_DEPTH_PIXELS = 256


@dataclass(frozen=True, eq=False)
class Sample:
    encoded: bytes  # the object's colours, continued beyond its outline
    camera: Camera  # for those pixels
    backdrop: Bytes  # (3, side, side), stretched over the whole frame
    pose: Pose

    @classmethod
    def of(cls, cutout: Cutout, backdrop: Bytes, pose: Pose) -> "Sample":
        coverage = cutout.layers[-1]
        colours = fill_in(cutout.layers[:-1] * coverage, coverage**2)
        colours += np.float32(_SHARPENING) * (colours - blur(colours))
        levels = (255 * colours.clip(0, 1) + 0.5).astype(np.uint8)
        buffer = io.BytesIO()
        image = Image.fromarray(levels[0] if len(levels) == 1 else levels.transpose(1, 2, 0))
        image.save(buffer, "JPEG", quality=_QUALITY, subsampling="4:4:4", optimize=True)
        return cls(buffer.getvalue(), cutout.camera, backdrop, pose)

    def open(self) -> Image.Image:
        return Image.open(io.BytesIO(self.encoded), formats=["JPEG"])

    def texture(self, surface: Surface, detail: float = 1) -> tuple[Bytes, Float64]:
        """(H, W, 4) colours and depth, and the matrix from the world to its texels and depths.

        `detail` is the greatest enlargement of the stored pixels that will be drawn from it.
        """
        image = self.open()
        zoom = min(detail, 1)
        zoom *= 2 if zoom * max(image.size) < _UPSAMPLED_BELOW and zoom > 0.6 else 1
        size = (max(2, int(zoom * image.width)), max(2, int(zoom * image.height)))
        whole = (0, 0, min(size[0] / zoom, image.width), min(size[1] / zoom, image.height))
        camera, reduction = self.camera.resampled(zoom), min(1.0, _DEPTH_PIXELS / max(size))
        shape = (math.ceil(size[1] * reduction), math.ceil(size[0] * reduction))
        depth, coverage, light = surface.draw(camera.resampled(reduction), shape)

        def enlarged(levels: Float32) -> Image.Image:
            box = (0, 0, size[0] * reduction, size[1] * reduction)
            return Image.fromarray((levels + 0.5).astype(np.uint8)).resize(
                size, Image.Resampling.BILINEAR, box
            )

        image = image.resize(size, Image.Resampling.LANCZOS, whole).convert("RGB")
        if (darkest := surface.light[-1]) < 1:
            dimming = (
                255
                * darkest
                / fill_in((light * coverage)[None] / 255, coverage)[0].clip(darkest, 1)
            )
            # Half a level more, since the product is rounded down.
            image = ImageChops.multiply(
                image.point(lambda v: v + 0.5 / darkest), enlarged(dimming).convert("RGB")
            )
        low, span = surface.depth_range
        image.putalpha(enlarged(255 * ((least_around(depth) - low) / span).clip(0, 1)))
        matrix = screen_matrix(camera)
        matrix[2] = (matrix[2] - low * matrix[3]) * 255 / span
        return np.asarray(image), matrix


def backdrop_of(capture: Capture, view: int, cutout: Cutout) -> Bytes:
    """What is behind the object, coarsely. Alpha means that there is nothing."""
    layers = capture.whole(view, cutout.factor)
    if layers[-1].min() < 0.999:
        return np.zeros((3, BACKDROP_SIDE, BACKDROP_SIDE), np.uint8)
    covered = cut(
        cutout.layers[-1:], Window.reduced(capture.shape, cutout.factor).within(cutout.window)
    )[0]
    layers *= least_around(covered == 0)
    small = np.array(
        [
            Image.fromarray(plane).resize((BACKDROP_SIDE,) * 2, Image.Resampling.BOX)
            for plane in layers
        ]
    )
    colours = np.broadcast_to(fill_in(small[:-1], small[-1]), (3, BACKDROP_SIDE, BACKDROP_SIDE))
    levels: Bytes = (255 * colours.clip(0, 1) + 0.5).astype(np.uint8)
    return levels
