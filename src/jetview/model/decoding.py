"""Decodes samples for drawing, as they are needed, and keeps those that were used last."""

from functools import lru_cache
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
_NODES_ACROSS = 200  # of a picture whose depths are the surface's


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
        self._contents, self._zoom = contents, min(1.0, zoom * contents.reduction)
        self._profile = contents.profile if in_srgb else None
        self.detail = min(1.0, 2.0 ** ceil(log2(self._zoom) - 0.05))
        pixels = np.prod(contents.shape) * (self.detail / contents.reduction) ** 2
        kept = max(_FEWEST_KEPT, int(kept_bytes / (4 * pixels)))
        self.photograph = lru_cache(_FEWEST_KEPT)(
            lambda sample, zoom: sample.photograph(zoom, self._profile)
        )
        self.texture, self.moving = lru_cache(kept)(self._texture), lru_cache(kept)(self._moving)

    def _texture(self, sample: Sample) -> tuple[Bytes, Float32]:
        photograph = self.photograph(sample, self.detail) if sample.mask else None
        texels, matrix = sample.texture(self._contents.surface, self.detail, photograph)
        return texels, matrix.astype(np.float32)

    def _moving(self, sample: Sample, stored_motion: StoredMotion | None) -> MovingPhotograph:
        image = self.photograph(sample, self._zoom)
        stored = Window.reduced(self._contents.shape, self._contents.reduction)
        camera = stored.picture_camera(sample.camera)
        motion = stored_motion.decode() if stored_motion else self._from_surface(camera)
        nodes = motion.window.within(stored.then(Window.whole(stored.shape, self._zoom)))
        box = np.minimum(nodes.box, image.size).ravel().tolist()
        coverage = image.getchannel("A").resize(nodes.shape[::-1], Image.Resampling.BOX, tuple(box))
        is_backdrop = np.asarray(coverage) <= 64
        to_texture = np.diag([1 / nodes.zoom, 1 / nodes.zoom, 1, 1])
        to_texture[:2, 3] = nodes.to_picture(np.zeros(2))
        texels = np.pad(np.asarray(image), ((_RIM, _RIM), (_RIM, _RIM), (0, 0)), "edge")
        fixed = np.array([motion.depth, motion.stillness, is_backdrop], np.float32)
        return MovingPhotograph(texels, motion, fixed, motion.window.camera(camera), to_texture)

    def _from_surface(self, camera: Camera) -> Motion:
        shape, extent = self._contents.shape, self._contents.extent
        window = Window.whole(shape, min(1, _NODES_ACROSS / extent, 3 * _NODES_ACROSS / max(shape)))
        depth, coverage, _ = self._contents.surface.draw(window.camera(camera), window.shape)
        drawn = coverage > 0
        depth = fill_in(np.where(drawn, depth, 0)[None], drawn.astype(np.float32))[0]
        none = np.empty((0, 2, *window.shape), np.float32)
        stillness = (~spread(drawn, 4)).astype(np.float32)
        return Motion(window, depth, stillness, np.empty(0), none, none[:, 0])
