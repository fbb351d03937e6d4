"""`GaborBank`: checks arguments and hands them to a backend."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from jetview import arguments as check
from jetview.arrays import AnyArray, ArrayLike, Complex128, Float32, Float64, Jets
from jetview.kernels import foreign, similarity
from jetview.kernels.backend import Backend, border_mode
from jetview.kernels.memory import pooled
from jetview.kernels.native import NativeBackend
from jetview.kernels.responses import Responses
from jetview.kernels.wavelets import MAX_WIDTH, MIN_WIDTH, Wavelets, least_width
from jetview.once import once
from jetview.threads import thread_count

BACKENDS = ("native", "numpy")
MAX_RADIUS = 128


@lru_cache(maxsize=32)
def _backend(name: str, wavelets: Wavelets, tolerance: float) -> Any:
    if name == "native" and wavelets.is_round:  # the native filters are separable
        return NativeBackend(wavelets, tolerance)
    from jetview.kernels.numpy_backend import NumpyBackend

    return NumpyBackend(wavelets, tolerance)


@dataclass(frozen=True)
class GaborBank:
    """Gabor wavelets at `scales` frequencies, k_max * ratio**v, and `orientations` directions.

    Channel j = orientations * v + m has the direction pi * m / orientations, from +x towards +y.
    The envelope's deviation is sigma / |k| pixels along the wave, and `aspect` times that across
    it. `tolerance` bounds the relative L2 error against the float64 definition.
    With `dc_free`, a constant image gives 0.

    A bank is immutable: it can be hashed, pickled and shared between threads.
    """

    scales: int = 4
    orientations: int = 8
    k_max: float = math.pi / 2
    ratio: float = 2**-0.5
    sigma: float = 2 * math.pi
    tolerance: float = 1e-4
    backend: str = "native"
    dc_free: bool = True
    aspect: float = 1.0

    def __post_init__(self) -> None:
        check.number_within(self.tolerance, "tolerance", 1e-5, 1e-3)
        check.one_of(self.backend, "backend", BACKENDS)
        self.wavelets  # noqa: B018 - making them checks the other fields

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_skimage(
        cls,
        frequency: float,
        bandwidth: float = 1,
        sigma_x: float | None = None,
        sigma_y: float | None = None,
        **options: Any,
    ) -> "GaborBank":
        """The filters of `skimage.filters.gabor`; `frequency` is the finest scale's.

        There is one scale unless `options`, which are those of the constructor, say otherwise.
        """
        k = 2 * math.pi * check.number_within(frequency, "frequency", 1e-4, 0.5)
        octaves = 2 ** check.number_within(bandwidth, "bandwidth", 0.01, 10)
        usual = math.sqrt(2 * math.log(2)) * (octaves + 1) / (octaves - 1) / k
        along, across = (
            usual if given is None else check.number_within(given, name, MIN_WIDTH, MAX_WIDTH)
            for given, name in ((sigma_x, "sigma_x"), (sigma_y, "sigma_y"))
        )
        width = f"bandwidth={bandwidth:g}" if sigma_x is None else f"sigma_x={sigma_x:g}"
        return cls._like_peer(
            k, along, f"frequency={frequency:g} with {width}", {"aspect": across / along} | options
        )

    @classmethod
    def from_opencv(cls, sigma: float, lambd: float, **options: Any) -> "GaborBank":
        """The filters of `cv2.getGaborKernel` with gamma = 1, divided by 2 pi sigma^2."""
        k = 2 * math.pi / check.number_within(lambd, "lambd", 2, 1e4)
        width = check.number_within(sigma, "sigma", MIN_WIDTH, MAX_WIDTH)
        return cls._like_peer(k, width, f"sigma={sigma:g} with lambd={lambd:g}", options)

    @classmethod
    def _like_peer(cls, k: float, width: float, given: str, options: dict[str, Any]) -> "GaborBank":
        """The peers measure envelopes in pixels, so errors speak of those and of what was `given`."""
        if width < (least := least_width(k)):
            raise ValueError(
                f"{given} gives an envelope with a deviation of {width:.3g} pixels; "
                f"at this wavelength it must be at least {least:.3g}"
            )
        defaults: dict[str, Any] = {"scales": 1, "dc_free": False}
        return cls(**(defaults | options), k_max=k, sigma=width * k)

    @once
    def wavelets(self) -> Wavelets:
        scales, orientations = (
            check.whole_number(getattr(self, n), n, 1) for n in ("scales", "orientations")
        )
        k_max, ratio, sigma = (
            check.number_within(getattr(self, n), n, -1e6, 1e6) for n in ("k_max", "ratio", "sigma")
        )
        aspect = check.number_within(self.aspect, "aspect", 1 / MAX_WIDTH, MAX_WIDTH)
        return Wavelets(scales, orientations, k_max, ratio, sigma, bool(self.dc_free), aspect)

    @once
    def kernels(self) -> Backend:
        """The backend's unchecked kernels, for jetview's own jobs."""
        backend: Backend = _backend(self.backend, self.wavelets, self.tolerance)
        return backend

    @property
    def channels(self) -> int:
        return self.wavelets.channels

    @property
    def wave_vectors(self) -> Float64:
        """(channels, 2): each channel's k as (x, y), in radians per pixel."""
        return self.wavelets.wave_vectors

    @property
    def reach(self) -> float:
        """The longest displacement that phases can tell: half the longest wavelength."""
        return float(math.pi / self.wavelets.frequencies[-1])

    def filters(self, radius: int | None = None) -> Complex128:
        """(channels, 2 radius + 1, 2 radius + 1): the wavelets themselves."""
        if radius is None:
            radius = self.wavelets.radii(self.tolerance)[-1]
        radius = check.whole_number(radius, "radius", 0, 2048)
        return self.wavelets.on_square(np.arange(-radius, radius + 1.0))

    def transform(
        self,
        image: AnyArray,
        mode: str = "reflect",
        out: AnyArray | None = None,
        threads: int | None = None,
        magnitude: bool = False,
    ) -> AnyArray:
        """Every pixel's jet: (..., H, W) -> (..., H, W, channels) complex64.

        With `magnitude`, only their absolute values, as float32.
        """
        mode, threads = border_mode(mode), thread_count(threads)
        if foreign.is_foreign(image):
            return self._transform_foreign(image, mode, out, threads, magnitude)
        images, lead = check.as_images(image)
        shape = (*lead, *images.shape[1:], self.channels)
        dtype = np.float32 if magnitude else np.complex64
        if out is None:
            out = pooled(shape, dtype)
        else:
            check.check_out(out, shape, dtype, images)
        self.kernels.transform(images, mode, out.reshape(*images.shape, self.channels), threads)
        return out

    def jets(
        self, image: AnyArray, points: AnyArray, mode: str = "reflect", threads: int | None = None
    ) -> AnyArray:
        """Jets at sub-pixel (x, y) points: (..., H, W) and (N, 2) -> (..., N, channels).

        Points of shape (..., N, 2) give each image of a batch its own.
        """
        mode, threads = border_mode(mode), thread_count(threads)
        if foreign.is_foreign(image):
            return self._jets_foreign(image, points, mode, threads)
        images, lead = check.as_images(image)
        rows = check.as_points(foreign.shared(points, "points"))
        sets = rows.reshape(_point_sets(rows.shape, lead))
        jets = self.kernels.jets(images, mode, sets, None, threads)
        return jets.reshape(*lead, *jets.shape[1:])

    def responses(
        self, image: ArrayLike, mode: str = "reflect", threads: int | None = None
    ) -> Responses:
        """Transform one image once, to sample it many times."""
        images, lead = check.as_images(image)
        if lead:
            raise ValueError(f"image must have shape (H, W), got {(*lead, *images.shape[1:])}")
        return Responses(self, images[0].copy(), border_mode(mode), thread_count(threads))

    def displacement(
        self,
        target: ArrayLike,
        found: ArrayLike,
        threads: int | None = None,
        return_confidence: bool = False,
    ) -> Any:
        """(..., 2): how far to move from where `found` was taken to where `target` matches.

        The confidence, from 0 to 1, is the phases' agreement at that shift times how well both
        axes are fixed. It is near 0 on flat patches and straight edges.
        """
        a, b = self._jet_pair(target, found, "target", "found")
        targets, others = (jets.reshape(-1, self.channels) for jets in (a, b))
        shifts, conditioning = self.kernels.displacement(targets, others, thread_count(threads))
        shifts = shifts.reshape(*a.shape[:-1], 2)
        if not return_confidence:
            return shifts
        agreement = similarity.phase(a, self._moved(b, shifts))
        return shifts, np.maximum(agreement, 0) * conditioning.reshape(a.shape[:-1])

    def similarity(self, a: ArrayLike, b: ArrayLike, kind: str = "magnitude") -> Float32:
        """(...,) for broadcast jets; `kind` is magnitude, phase, disparity or canberra."""
        check.one_of(kind, "kind", similarity.KINDS)
        first, second = self._jet_pair(a, b, "a", "b", expand=kind == "disparity")
        if kind == "disparity":
            return similarity.phase(first, self._moved(second, self.displacement(first, second)))
        values: Float32 = getattr(similarity, kind)(first, second)
        return values

    def reconstruct(
        self,
        points: ArrayLike,
        jets: ArrayLike,
        shape: tuple[int, int],
        radius: float = 7,
        threads: int | None = None,
    ) -> Float32:
        """The band-pass picture that jets describe: (..., N, 2), (..., N, channels) -> (..., H, W).

        Each pixel comes from its nearest vertex, and is 0 if none is within `radius`.
        """
        rows, values = check.as_points(points), check.as_jets(jets, self.channels, "jets")
        check.check_finite(rows, "points")
        if rows.shape[:-1] != values.shape[:-1]:
            raise ValueError(f"points {rows.shape} and jets {values.shape} must have the same rows")
        if np.shape(shape) != (2,):
            raise ValueError(f"shape must be (height, width), got {shape!r}")
        height, width = (check.whole_number(side, "shape", 1) for side in shape)
        check.check_size(height, width, "shape")
        graphs, count = math.prod(rows.shape[:-2]), rows.shape[-2]
        out = np.empty((graphs, height, width), np.float32)
        self.kernels.reconstruct(
            rows.reshape(graphs, count, 2),
            values.reshape(graphs, count, self.channels),
            check.number_within(radius, "radius", 0.5, MAX_RADIUS),
            out,
            thread_count(threads),
        )
        return out.reshape(*rows.shape[:-2], height, width)

    def _jet_pair(
        self, a: ArrayLike, b: ArrayLike, a_name: str, b_name: str, expand: bool = True
    ) -> tuple[Jets, Jets]:
        pair = check.as_jets(a, self.channels, a_name), check.as_jets(b, self.channels, b_name)
        if pair[0].shape == pair[1].shape:
            return pair
        try:
            first, second = np.broadcast_arrays(*pair)
        except ValueError:
            raise ValueError(
                f"{a_name} {pair[0].shape} and {b_name} {pair[1].shape} must have matching rows"
            ) from None
        return (np.array(first, order="C"), np.array(second, order="C")) if expand else pair

    def _moved(self, jets: Jets, shifts: Float32) -> Jets:
        angles = shifts @ self.wave_vectors.T.astype(np.float32)
        turn = np.empty_like(jets)
        turn.real, turn.imag = np.cos(angles), np.sin(angles)
        turn *= jets
        return turn

    @property
    def _on_device(self) -> Any:
        return _backend("numpy", self.wavelets, self.tolerance).arrays

    def _transform_foreign(
        self, image: AnyArray, mode: str, out: AnyArray | None, threads: int, magnitude: bool
    ) -> AnyArray:
        if foreign.on_cpu(image):
            into = foreign.shared(out, "out")
            result = foreign.through_numpy(
                image, lambda own: self.transform(own, mode, into, threads, magnitude)
            )
            return result if out is None else out
        check.check_image_shape(tuple(image.shape), "image")
        xp, shape = foreign.namespace(image), (*image.shape, self.channels)
        dtype = xp.float32 if magnitude else xp.complex64
        if out is not None and (tuple(out.shape) != shape or out.dtype != dtype):
            raise ValueError(f"out must be {dtype} of shape {shape}")
        dense = xp.reshape(self._on_device.transform(foreign.device_images(image), mode), shape)
        result = xp.abs(dense) if magnitude else dense
        if out is None:
            return result
        out[...] = result
        return out

    def _jets_foreign(self, image: AnyArray, points: AnyArray, mode: str, threads: int) -> AnyArray:
        if foreign.on_cpu(image):
            return foreign.through_numpy(image, lambda own: self.jets(own, points, mode, threads))
        check.check_image_shape(tuple(image.shape), "image")
        xp, lead = foreign.namespace(image), tuple(image.shape[:-2])
        rows = points if foreign.is_foreign(points) else check.as_points(points)
        rows = xp.asarray(rows, dtype=xp.float64, device=image.device)
        sets = xp.reshape(rows, _point_sets(tuple(rows.shape), lead))
        jets = self._on_device.jets(foreign.device_images(image), mode, sets, None)
        return xp.reshape(jets, (*lead, *jets.shape[1:]))


_JOB_BANK = GaborBank(tolerance=1e-3)  # below the noise of 8-bit pictures


def job_bank(bank: GaborBank | None) -> GaborBank:
    return _JOB_BANK if bank is None else check.instance_of(bank, GaborBank, "bank")


def _point_sets(shape: tuple[int, ...], lead: tuple[int, ...]) -> tuple[int, int, int]:
    if len(shape) < 2 or shape[-1] != 2 or shape[:-2] not in ((), lead):
        each = f", or {(*lead, 'N', 2)} for a set per image" if lead else ""
        raise ValueError(f"points must have shape (N, 2){each}; got {shape}")
    return math.prod(shape[:-2]), shape[-2], 2
