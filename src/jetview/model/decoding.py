"""Decodes samples for drawing, as they are needed, and keeps those that were used last."""

from collections.abc import Callable
from functools import lru_cache, partial
from math import ceil, log2
from typing import NamedTuple

import numpy as np
from PIL import Image

from jetview.arrays import Bytes, Float32, Float64
from jetview.geometry.camera import Camera
from jetview.geometry.window import Window
from jetview.model.contents import Contents
from jetview.model.motion import Motion, StoredMotion
from jetview.model.sample import Sample
from jetview.pictures.filters import fill_in, spread

_RIM = 2  # texels around a photograph, for bicubic look-ups
_KEPT_BYTES, _FEWEST_KEPT = 400 << 20, 10  # of decoded photographs
_UNCOVERED = 64  # the level of a mask up to which a node is backdrop
# Of a picture whose depths are the surface's: nodes across the object, and beside it that turn too.
_NODES_ACROSS, _MOVING_ALONG = 200, 4
Photographs = Callable[[Sample, float], Image.Image]


class MovingPhotograph(NamedTuple):
    texels: Bytes
    motion: Motion
    fixed_planes: Float32  # depth, stillness, and how much each node is backdrop
    camera: Camera  # of the nodes
    to_texture: Float64


class Decoder:
    """For pictures up to `zoom` times the capture's size: reduced ones would alias otherwise.

    With `in_srgb` false, samples keep their own colour profile.
    """

    def __init__(
        self,
        contents: Contents,
        zoom: float = 1,
        in_srgb: bool = True,
        kept_bytes: int = _KEPT_BYTES,
    ) -> None:
        zoom, profile = min(1.0, zoom * contents.reduction), contents.profile if in_srgb else None
        self.detail = min(1.0, 2.0 ** ceil(log2(zoom) - 0.05))
        pixels = np.prod(contents.shape) * (self.detail / contents.reduction) ** 2
        kept = lru_cache(max(_FEWEST_KEPT, int(kept_bytes / (4 * pixels))))
        # No cache refers to the decoder, so that its memory goes with it at once.
        self.photograph = lru_cache(_FEWEST_KEPT)(partial(Sample.photograph, profile=profile))
        self.texture = kept(partial(_texture, contents, self.photograph, self.detail))
        self.moving = kept(partial(_moving, contents, self.photograph, zoom))


def _texture(
    contents: Contents, photographs: Photographs, detail: float, sample: Sample
) -> tuple[Bytes, Float32]:
    photograph = photographs(sample, detail) if sample.mask else None
    texels, matrix = sample.texture(contents.surface, detail, photograph)
    return texels, matrix.astype(np.float32)


def _moving(
    contents: Contents,
    photographs: Photographs,
    zoom: float,
    sample: Sample,
    stored_motion: StoredMotion | None,
) -> MovingPhotograph:
    image, stored = photographs(sample, zoom), Window.reduced(contents.shape, contents.reduction)
    camera = stored.picture_camera(sample.camera)
    motion = stored_motion.decode() if stored_motion else _from_surface(contents, camera)
    nodes = motion.window.within(stored.then(Window.whole(stored.shape, zoom)))
    box = np.minimum(nodes.box, image.size).ravel().tolist()
    coverage = image.getchannel("A").resize(nodes.shape[::-1], Image.Resampling.BOX, tuple(box))
    to_texture = np.diag([1 / nodes.zoom, 1 / nodes.zoom, 1, 1])
    to_texture[:2, 3] = nodes.to_picture(np.zeros(2))
    texels = np.pad(np.asarray(image), ((_RIM, _RIM), (_RIM, _RIM), (0, 0)), "edge")
    fixed = np.array(
        [motion.depth, motion.stillness, np.asarray(coverage) <= _UNCOVERED], np.float32
    )
    return MovingPhotograph(texels, motion, fixed, motion.window.camera(camera), to_texture)


def _from_surface(contents: Contents, camera: Camera) -> Motion:
    zoom = min(1, _NODES_ACROSS / contents.extent, 3 * _NODES_ACROSS / max(contents.shape))
    window = Window.whole(contents.shape, zoom)
    depth, coverage, _ = contents.surface.draw(window.camera(camera), window.shape)
    drawn = coverage > 0
    depth = fill_in(np.where(drawn, depth, 0)[None], drawn.astype(np.float32))[0]
    none = np.empty((0, 2, *window.shape), np.float32)
    stillness = (~spread(drawn, _MOVING_ALONG)).astype(np.float32)
    return Motion(window, depth, stillness, np.empty(0), none, none[:, 0])
