"""Sample views: as they are stored, and as the renderer reads them."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops

from jetview import _core
from jetview.arrays import Bytes, Float32, Float64
from jetview.geometry.camera import Camera
from jetview.geometry.pose import Pose
from jetview.geometry.screen import screen_matrix
from jetview.model.codecs import opened
from jetview.model.surface import Surface
from jetview.pictures.colour import from_profile
from jetview.pictures.filters import fill_in, least_around
from jetview.pictures.layers import OPAQUE

_BACKDROP_SIDE = 16
_SHARPENING = 0.15  # blending views that are never quite aligned blurs by about this much
_UPSAMPLED_BELOW = 400  # pixels; bilinear look-ups would blur a smaller picture visibly
_DEPTH_PIXELS, _MARGIN = 256, 4


@dataclass(frozen=True, eq=False)
class Sample:
    """A whole photograph, with the object's coverage as its mask.

    Without a mask, the picture holds only the object's colours, continued beyond its outline.
    """

    picture: bytes  # AVIF or JPEG
    mask: bytes | None
    camera: Camera  # for those pixels
    pose: Pose
    backdrop: Bytes  # (3, side, side): what is behind the object, stretched over the whole frame

    def photograph(self, zoom: float, profile: bytes | None) -> Image.Image:
        """RGBA, with the mask as alpha but nothing hidden by it. `profile` leads to sRGB."""
        assert self.mask is not None
        colours, mask = (
            _resized(opened(encoded).convert(mode), zoom)
            for encoded, mode in ((self.picture, "RGB"), (self.mask, "L"))
        )
        if profile:
            colours = Image.fromarray(from_profile(np.asarray(colours), profile))
        colours.putalpha(mask)
        return colours

    def _object_colours(self, whole: Image.Image, zoom: float) -> tuple[Image.Image, Camera]:
        """From the photograph at this zoom: cropped to the object, and continued beyond its outline."""
        edges = np.add(
            whole.getchannel("A").getbbox() or (0, 0, 1, 1), _MARGIN * np.array([-1, -1, 1, 1])
        )
        edges = edges.clip(0, whole.size * 2)
        seen, backdrop = (
            whole.crop(tuple(edges.tolist())),
            Image.fromarray(self.backdrop.transpose(1, 2, 0)),
        )
        box = tuple((edges * backdrop.width / (whole.size * 2)).tolist())
        behind = backdrop.resize(seen.size, Image.Resampling.BILINEAR, box)
        colours = _core.lift_object(np.asarray(seen), np.asarray(behind), _SHARPENING)
        return Image.fromarray(colours), self.camera.resampled(zoom).resampled(1, edges[:2])

    def texture(
        self, surface: Surface, detail: float, photograph: Image.Image | None
    ) -> tuple[Bytes, Float64]:
        """(H, W, 4) colours and depth, and the matrix from the world to its texels and depths.

        `detail` is the greatest enlargement of the stored pixels that will be drawn from it, and
        the zoom of `photograph`.
        """
        if photograph is None:
            image, camera, zoom = opened(self.picture), self.camera, detail
        else:
            (image, camera), zoom = self._object_colours(photograph, detail), 1.0
        zoom *= 2 if zoom * max(image.size) < _UPSAMPLED_BELOW and detail > 0.6 else 1
        image, camera = _resized(image, zoom).convert("RGB"), camera.resampled(zoom)
        size, reduction = image.size, min(1.0, _DEPTH_PIXELS / max(image.size))
        shape = (math.ceil(size[1] * reduction), math.ceil(size[0] * reduction))
        depth, coverage, light = surface.draw(camera.resampled(reduction), shape)

        def enlarged(levels: Float32) -> Image.Image:
            box = (0, 0, size[0] * reduction, size[1] * reduction)
            return Image.fromarray((levels + 0.5).astype(np.uint8)).resize(
                size, Image.Resampling.BILINEAR, box
            )

        if (darkest := surface.light[-1]) < 1:
            lit = fill_in((light * coverage)[None] / 255, coverage)[0].clip(darkest, 1)
            # Half a level more, since the product is rounded down.
            image = ImageChops.multiply(
                image.point(lambda v: v + 0.5 / darkest),
                enlarged(255 * darkest / lit).convert("RGB"),
            )
        low, span = surface.depth_range
        image.putalpha(enlarged(255 * ((least_around(depth) - low) / span).clip(0, 1)))
        matrix = screen_matrix(camera)
        matrix[2] = (matrix[2] - low * matrix[3]) * 255 / span
        return np.asarray(image), matrix


def _resized(image: Image.Image, zoom: float) -> Image.Image:
    """By exactly this zoom, so that a last partial pixel is dropped."""
    size = (max(2, int(zoom * image.width + 1e-6)), max(2, int(zoom * image.height + 1e-6)))
    box = (0, 0, min(size[0] / zoom, image.width), min(size[1] / zoom, image.height))
    return image if zoom == 1 else image.resize(size, Image.Resampling.LANCZOS, box)


def backdrop_of(whole: Float32, coverage: Float32) -> Bytes:
    """What is behind the object, coarsely. Alpha means that there is nothing."""
    if whole[-1].min() < OPAQUE:
        return np.zeros((3, _BACKDROP_SIDE, _BACKDROP_SIDE), np.uint8)
    planes = map(Image.fromarray, whole * least_around(coverage == 0))
    small = np.array(
        [plane.resize((_BACKDROP_SIDE,) * 2, Image.Resampling.BOX) for plane in planes]
    )
    colours = np.broadcast_to(fill_in(small[:-1], small[-1]), (3, _BACKDROP_SIDE, _BACKDROP_SIDE))
    levels: Bytes = (255 * colours.clip(0, 1) + 0.5).astype(np.uint8)
    return levels
