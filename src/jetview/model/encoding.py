"""Stores photographs as AVIF, as faithfully as is asked for or as their own files make sensible."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jetview.arrays import Bytes, Float32
from jetview.geometry.pose import Pose
from jetview.model.codecs import opened, to_avif, to_mask
from jetview.model.fidelity import psnr
from jetview.model.sample import Sample, backdrop_of
from jetview.once import built_once, once
from jetview.pictures.frames import FileFrame
from jetview.pictures.layers import to_picture
from jetview.views.viewset import ViewSet

# By default, in dB: the least over a whole frame, and the most that is sought over the object.
_LEAST_WHOLE, _MOST_ON_OBJECT = 38.4, 42.0
_SHARE_OF_FILE = 0.25  # of a photograph's own bytes, up to which more than the least is sought
_SMALL_SAMPLE = 2900  # bytes, up to which that is so whatever its own are
_PROBES, _PROBED_PIXELS = 3, 2_500_000
# Of coverage: in a picture's own alpha or a small object's outline; and in a large one that is guessed.
_FINE_STEPS, _COARSE_STEPS, _SMALL_EXTENT = 31, 5, 200
_SPEEDS, _UP_TO_PIXELS = (6, 7, 8, 9), (3e4, 3e5, 3e6)  # of the encoder


class _Photograph(NamedTuple):
    picture: Bytes
    coverage: Float32
    has_alpha: bool
    backdrop: Bytes
    file_bytes: float


class Encoder:
    """`fidelity` is the PSNR in dB of a stored photograph over its object."""

    def __init__(self, views: ViewSet, reduction: int, fidelity: float | None) -> None:
        self._views, self._reduction, self._fidelity = views, reduction, fidelity
        self._samples: dict[int, Sample] = {}

    @once
    def profile(self) -> bytes | None:
        """The colour profile that the photographs share, and in which they are therefore stored."""
        capture = self._views.capture
        frames = [capture.frames[view] for view in capture.survey.views]
        profiles = {frame.profile() if isinstance(frame, FileFrame) else None for frame in frames}
        return profiles.pop() if len(profiles) == 1 and capture.survey.colours == 3 else None

    def sample(self, view: int) -> Sample:
        return built_once(self._samples, view, lambda: self._encoded(view))

    def _encoded(self, view: int) -> Sample:
        views, photograph, quality = self._views, self._photograph(view), self._quality
        encoded = _avif(photograph.picture, quality)
        while self._fidelity is None and quality < 100:
            if (
                lacking := _LEAST_WHOLE - psnr(_decoded(encoded, photograph), photograph.picture)
            ) <= 0:
                break
            quality = min(100, quality + 1 + int(4 * lacking))
            encoded = _avif(photograph.picture, quality)
        camera = views.cameras[view].resampled(1 / self._reduction)
        pose = Pose(float(views.pan[view]), float(views.tilt[view]))
        is_fine = photograph.has_alpha or views.capture.extent < _SMALL_EXTENT
        mask = to_mask(photograph.coverage, _FINE_STEPS if is_fine else _COARSE_STEPS)
        return Sample(encoded, mask, camera, pose, photograph.backdrop)

    @once
    def _quality(self) -> int:
        """The codec's, by bisection on a few views."""
        views = self._views.capture.survey.views
        count = np.clip(
            _PROBED_PIXELS * self._reduction**2 // np.prod(self._views.shape), 1, _PROBES
        )
        probes = [self._photograph(view) for view in views[:: -(-len(views) // count)]]
        low, high = 10, 100
        while high - low > 3:
            middle = (low + high) // 2
            encoded = [_avif(probe.picture, middle) for probe in probes]
            whole, on_object = np.mean(list(map(_fidelities, encoded, probes)), 0)
            room = sum(max(_SHARE_OF_FILE * probe.file_bytes, _SMALL_SAMPLE) for probe in probes)
            has_room = sum(map(len, encoded)) < room
            if self._fidelity is None:
                lacks = whole < _LEAST_WHOLE or (on_object < _MOST_ON_OBJECT and has_room)
            else:
                lacks = on_object < self._fidelity
            low, high = (middle, high) if lacks else (low, middle)
        return high

    def _photograph(self, view: int) -> _Photograph:
        capture, frame = self._views.capture, self._views.capture.frames[view]
        coverage, size = capture.layers(view, self._reduction)[-1], np.inf
        if isinstance(frame, FileFrame):
            picture, done = frame.read(self._reduction, in_srgb=not self.profile)
            size = Path(frame.name).stat().st_size
        else:
            picture, done = frame.read(self._reduction)
        whole = capture.unpacked(picture, self._reduction // done)
        if not (
            picture.dtype == np.uint8 and picture.shape == (*coverage.shape, 3) and len(whole) == 4
        ):
            picture = to_picture(whole)
        step = max(1, max(coverage.shape) // 200)
        backdrop = backdrop_of(whole[:, ::step, ::step], coverage[::step, ::step])
        return _Photograph(picture, coverage, bool(whole[-1].min() < 1), backdrop, size)


def _avif(picture: Bytes, quality: int) -> bytes:
    pixels = picture.shape[0] * picture.shape[1]
    return to_avif(picture, quality, _SPEEDS[np.searchsorted(_UP_TO_PIXELS, pixels)])


def _decoded(encoded: bytes, photograph: _Photograph) -> Bytes:
    return np.asarray(opened(encoded).convert("RGB" if photograph.picture.ndim == 3 else "L"))


def _fidelities(encoded: bytes, photograph: _Photograph) -> tuple[float, float]:
    """Over the whole frame, and over the object."""
    decoded = _decoded(encoded, photograph)
    return psnr(decoded, photograph.picture), psnr(
        decoded, photograph.picture, photograph.coverage > 0
    )
