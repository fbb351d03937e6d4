"""The renderer. It moves whole photographs along their correspondences, and lays the surface, in
the photographs' colours, over them as far as that is trusted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from jetview import _core
from jetview.arrays import Bytes, Float32, Float64
from jetview.geometry.camera import Camera
from jetview.geometry.screen import screen_of, standing_matrix
from jetview.model.backdrops import Backdrops
from jetview.model.contents import Contents
from jetview.model.decoding import Decoder
from jetview.model.stereo import between

_NEAR_SAMPLE = 0.2  # the weight of all other samples, below which the surface gives way
_NODE_PITCH = 1.2  # at most, of the novel view's nodes in those of a sample


class Share(NamedTuple):
    sample: int
    weight: float
    degrees: float = 0  # of pan from the sample, on a ring


class Painter:
    def __init__(self, contents: Contents, decoder: Decoder) -> None:
        self._contents, self._decoder = contents, decoder
        samples, surface = contents.samples, contents.surface
        cameras = Camera.stack([sample.camera for sample in samples])
        self._towards, self._backdrops = cameras.towards.astype(np.float32), Backdrops(samples)
        self._pans = np.array([sample.pose.pan for sample in samples])
        self._has_photographs = samples[0].mask is not None
        softness = max(1.0, surface.softness * decoder.detail)
        self._surface = replace(surface, softness=softness).renderer(textured=True)

    def shares(self, towards: Float64, pan: float) -> list[Share]:
        """The samples that a view from this direction is made of."""
        if self._has_photographs and self._contents.orbit.is_ring:
            return [Share(*side) for side in self._contents.orbit.beside(pan, self._pans)]
        nearest = _core.shares(self._towards, towards.tolist())
        return [Share(sample, weight) for sample, weight, is_spare in nearest if not is_spare]

    def paint(
        self,
        camera: Camera,
        pan: float,
        shape: tuple[int, ...],
        alpha: bool = False,
        background: Float32 | None = None,
        threads: int = 1,
        exposure: float = 1,
    ) -> Bytes:
        """(H, W, channels). Without `alpha` or a `background`, the capture's own backdrop stays."""
        contents, shares = self._contents, self.shares(camera.towards, pan)
        out = np.empty((shape[0], shape[1], contents.colours + alpha), np.uint8)
        own_backdrop = self._backdrops.behind([share[:2] for share in shares], camera, shape)
        backdrop = None if alpha else own_backdrop if background is None else background
        trust, is_alone = contents.trust
        if self._has_photographs:  # a sample's own view is its photograph
            others = 1 - max(share.weight for share in shares)
            trust *= min(1, max(0, others - 1e-3) / _NEAR_SAMPLE)
        if is_alone and trust == 1:
            return self.paint_surface(camera, out, backdrop, threads, exposure)
        layer = None
        if trust and not is_alone:
            layer = np.empty((*shape[:2], 4), np.uint8)
            blend = [(share.sample, share.weight, False) for share in shares]
            self._paint_from(blend, camera, layer, None, threads)
        pictures, zooms = zip(*(self._moved(share, camera) for share in shares), strict=True)
        log_pitch = int(np.clip(np.log2(_NODE_PITCH * zooms[0]), 0, 12))
        cuts = alpha or background is not None
        radius = contents.extent / 2 / float(contents.orbit.typical.scale[0])
        lifted = (own_backdrop, backdrop) if cuts else (None, None)
        _core.morph(list(pictures), radius, log_pitch, layer, trust, cuts, *lifted, out, threads)
        if trust and is_alone:
            drawn = self.paint_surface(camera, np.empty_like(out), backdrop, threads)
            morphed, alone = (Image.fromarray(each.reshape(len(out), -1)) for each in (out, drawn))
            out[...] = np.asarray(Image.blend(morphed, alone, trust)).reshape(out.shape)
        return out

    def paint_surface(
        self,
        camera: Camera,
        out: Bytes,
        backdrop: Float32 | None = None,
        threads: int = 1,
        exposure: float = 1,
        maps: Float32 | None = None,
    ) -> Bytes:
        """Two or four channels include alpha. `maps` takes those of `Surface.draw`."""
        blend = _core.shares(self._towards, camera.towards.tolist())
        return self._paint_from(blend, camera, out, backdrop, threads, exposure, maps)

    def _paint_from(
        self,
        blend: list[tuple[int, float, bool]],
        camera: Camera,
        out: Bytes,
        backdrop: Float32 | None,
        threads: int,
        exposure: float = 1,
        maps: Float32 | None = None,
    ) -> Bytes:
        """Each sample has its weight, and whether it is only a spare for what the others miss."""
        screen, sources = screen_of(camera), []
        for sample, weight, is_spare in blend:
            texels, matrix = self._decoder.texture(self._contents.samples[sample])
            sources.append((texels, matrix @ screen[1], weight, is_spare))
        self._surface.picture(screen, sources, exposure, backdrop, out, maps, threads)
        return out

    def _moved(
        self, share: Share, camera: Camera
    ) -> tuple[tuple[Bytes, Float32, Float32, float], float]:
        """As the kernel takes it; and the novel view's pixels for each of its nodes."""
        contents = self._contents
        own = self._decoder.moving(
            contents.samples[share.sample], contents.motions.get(share.sample)
        )
        nodes = np.concatenate([own.fixed_planes, own.motion.towards(share.degrees)])
        transforms = (
            between(own.camera, camera),
            standing_matrix(own.camera, camera),
            own.to_texture,
        )
        picture = own.texels, nodes, np.array(transforms, np.float32), share.weight
        return picture, float(camera.scale[0] / own.camera.scale[0])
