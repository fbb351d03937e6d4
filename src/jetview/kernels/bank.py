"""`GaborBank`: checks arguments and hands them to a backend."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from jetview import arguments as check
from jetview.arrays import AnyArray, ArrayLike, Complex128, Float32, Float64, Jets
from jetview.kernels import foreign, peers, similarity
from jetview.kernels.backend import Backend, Mode, border_mode
from jetview.kernels.features import Features, Request, checked_block, checked_weights
from jetview.kernels.ladder import MAX_WIDTH, Ladder, regular_wavelets
from jetview.kernels.memory import pooled
from jetview.kernels.native import native_backend
from jetview.kernels.responses import Responses
from jetview.kernels.wavelets import MAX_EXTENT, Wavelet, Wavelets
from jetview.once import once
from jetview.threads import thread_count

BACKENDS = ("native", "numpy")
MAX_RADIUS = 128  # of a reconstruction


@lru_cache(maxsize=32)
def _backend(name: str, wavelets: Wavelets, tolerance: float) -> Any:
    if name == "native":
        return native_backend(wavelets, tolerance)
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
        if not isinstance(self.wavelets, Ladder):  # making them checks the other fields
            self.wavelets.check_size(self.tolerance)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @staticmethod
    def from_skimage(
        frequency: ArrayLike,
        bandwidth: ArrayLike = 1,
        sigma_x: ArrayLike | None = None,
        sigma_y: ArrayLike | None = None,
        *,
        theta: ArrayLike | None = None,
        n_stds: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        **options: Any,
    ) -> "GaborBank":
        """The filters of `skimage.filters.gabor`, with its defaults: theta 0, n_stds 3, offset 0.

        Arguments broadcast, to one channel each; `n_stds=inf` leaves an envelope whole. `options`
        are `tolerance`, `backend` and `dc_free`. With `orientations` or `scales` among them, the
        result is instead a regular bank of whole envelopes, whose finest scale is this filter.
        """
        listing = {"theta": theta, "n_stds": n_stds, "offset": offset}
        wavelets = peers.skimage_wavelets(
            frequency=frequency,
            bandwidth=bandwidth,
            sigma_x=sigma_x,
            sigma_y=sigma_y,
            **_or_defaults(listing, theta=0, n_stds=3, offset=0),
        )
        return _peer_bank(wavelets, listing, options, regular=False)

    @staticmethod
    def from_opencv(
        sigma: ArrayLike,
        lambd: ArrayLike,
        *,
        theta: ArrayLike | None = None,
        gamma: ArrayLike = 1,
        psi: ArrayLike | None = None,
        ksize: ArrayLike | None = None,
        **options: Any,
    ) -> "GaborBank":
        """Filters whose real parts are `cv2.getGaborKernel`'s, with its defaults: psi pi / 2, and a
        size of three deviations. `filter2D`'s default border is `mode="mirror"`.

        Arguments broadcast, to one channel each; `ksize` is a side or a tuple (width, height).
        `options` are `tolerance`, `backend` and `dc_free`. Without `theta`, `psi` and `ksize`, the
        result is instead a regular bank of whole envelopes with an integral of 1.
        """
        listing = {"theta": theta, "psi": psi, "ksize": ksize}
        own = _or_defaults(listing, theta=0, psi=math.pi / 2, ksize=0)
        wavelets = peers.opencv_wavelets(sigma=sigma, lambd=lambd, gamma=gamma, **own)
        regular = all(value is None for value in listing.values())
        return _peer_bank(wavelets, listing, options, regular)

    @once
    def wavelets(self) -> Wavelets:
        scales, orientations = (
            check.whole_number(getattr(self, n), n, 1) for n in ("scales", "orientations")
        )
        k_max, ratio, sigma = (
            check.number_within(getattr(self, n), n, -1e6, 1e6) for n in ("k_max", "ratio", "sigma")
        )
        aspect = check.number_within(self.aspect, "aspect", 1 / MAX_WIDTH, MAX_WIDTH)
        return regular_wavelets(
            scales, orientations, k_max, ratio, sigma, aspect, bool(self.dc_free)
        )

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
        return self.wavelets.reach

    def filters(self, radius: int | None = None) -> Complex128:
        """(channels, 2 radius + 1, 2 radius + 1): the wavelets themselves."""
        if radius is None:
            radius = int(self.wavelets.radii(self.tolerance).max())
        radius = check.whole_number(radius, "radius", 0, MAX_EXTENT)
        return self.wavelets.taps((radius, radius))

    def transform(
        self,
        image: AnyArray,
        mode: Mode = "reflect",
        out: AnyArray | None = None,
        threads: int | None = None,
        magnitude: bool = False,
        real: bool = False,
    ) -> AnyArray:
        """Every pixel's jet: (..., H, W) -> (..., H, W, channels) complex64.

        With `magnitude` or `real`, only the absolute values or the real parts, as float32.
        """
        if magnitude and real:
            raise ValueError("choose one of magnitude and real")
        mode, threads = border_mode(mode), thread_count(threads)
        part = "magnitude" if magnitude else "real" if real else "complex"
        if foreign.on_gpu(image):
            return self._transform_on_gpu(image, mode, part, out)
        images, lead = check.as_images(foreign.fetched(image, "image"))
        shape = (*lead, *images.shape[1:], self.channels)
        dtype = np.complex64 if part == "complex" else np.float32
        into = pooled(shape, dtype) if out is None else foreign.shared(out)
        if out is not None:
            check.check_out(into, shape, dtype, images)
        rows = into.reshape(*images.shape, self.channels)
        self.kernels.transform(images, mode, part, rows, threads)
        return foreign.like(image, into) if out is None else out

    def features(
        self,
        image: AnyArray,
        mask: AnyArray | None = None,
        block: int | tuple[int, int] | None = None,
        mode: Mode = "reflect",
        threads: int | None = None,
        real: bool = False,
        maxima: bool = False,
    ) -> Features:
        """Each channel's mean and variance over (..., H, W), without holding the dense responses.

        They are of the magnitudes or, with `real`, of the real parts. `mask` weighs the pixels, and
        `block` is the side or (height, width) of blocks that each get their own; those at the right
        and bottom may be smaller. Where no pixel counts, they are NaN. `maxima` adds each pixel's
        greatest value over the orientations.
        """
        mode, threads = border_mode(mode), thread_count(threads)
        if on_gpu := foreign.on_gpu(image):
            images, lead = foreign.device_images(image)
        else:
            images, lead = check.as_images(foreign.fetched(image, "image"))
        shape = (*lead, *images.shape[1:])
        weights, sides = checked_weights(mask, shape), checked_block(block, shape)
        request = Request("real" if real else "magnitude", weights, sides, bool(maxima))
        found = (self._twin if on_gpu else self.kernels).features(images, mode, request, threads)
        xp = foreign.namespace(image) if on_gpu else np
        kept = -1 if block is None else 1
        moments = (xp.reshape(m, (*lead, *m.shape[kept:])) for m in (found.mean, found.variance))
        maps = (
            xp.reshape(m, (*shape, m.shape[-1])) for m in (found.maxima, found.angles) if maxima
        )
        result: Features = foreign.like(image, Features(*moments, *maps))
        return result

    def jets(
        self, image: AnyArray, points: AnyArray, mode: Mode = "reflect", threads: int | None = None
    ) -> AnyArray:
        """Jets at sub-pixel (x, y) points: (..., H, W) and (N, 2) -> (..., N, channels).

        Points of shape (..., N, 2) give each image of a batch its own.
        """
        mode, threads = border_mode(mode), thread_count(threads)
        if foreign.on_gpu(image):
            return self._jets_on_gpu(image, points, mode)
        images, lead = check.as_images(foreign.fetched(image, "image"))
        rows = check.as_points(foreign.fetched(points, "points"))
        jets = self.kernels.jets(
            images, mode, rows.reshape(_point_sets(rows.shape, lead)), None, threads
        )
        return foreign.like(image, jets.reshape(*lead, *jets.shape[1:]))

    def responses(
        self, image: AnyArray, mode: Mode = "reflect", threads: int | None = None
    ) -> Responses:
        """Transform one image once, to sample it many times."""
        own = check.as_image(foreign.fetched(image, "image")).copy()
        return Responses(self, own, border_mode(mode), thread_count(threads), foreign.token(image))

    @foreign.same_kind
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
        agreement = similarity.phase(a, similarity.moved(b, shifts, self.wave_vectors))
        return shifts, np.maximum(agreement, 0) * conditioning.reshape(a.shape[:-1])

    @foreign.same_kind
    def similarity(self, a: ArrayLike, b: ArrayLike, kind: str = "magnitude") -> Float32:
        """(...,) for broadcast jets.

        `kind` is magnitude, phase, disparity, canberra, phase_diff or phase_diff_plus_canberra.
        """
        measure, aligned = similarity.KINDS[check.one_of(kind, "kind", tuple(similarity.KINDS))]
        first, second = self._jet_pair(a, b, "a", "b", expand=aligned)
        if aligned:
            second = similarity.moved(second, self.displacement(first, second), self.wave_vectors)
        return measure(first, second)

    @foreign.same_kind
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

    @property
    def _twin(self) -> Any:
        """The NumPy backend, whose code also runs on GPUs."""
        return _backend("numpy", self.wavelets, self.tolerance)

    def _transform_on_gpu(self, image: AnyArray, mode: Mode, part: str, out: AnyArray) -> AnyArray:
        images, _ = foreign.device_images(image)
        xp, shape = foreign.namespace(image), (*image.shape, self.channels)
        dtype = xp.complex64 if part == "complex" else xp.float32
        if out is not None and (tuple(out.shape) != shape or out.dtype != dtype):
            raise ValueError(f"out must be {dtype} of shape {shape}")
        result = xp.reshape(self._twin.dense(images, mode, part), shape)
        if out is None:
            return result
        out[...] = result
        return out

    def _jets_on_gpu(self, image: AnyArray, points: AnyArray, mode: Mode) -> AnyArray:
        xp, (images, lead) = foreign.namespace(image), foreign.device_images(image)
        rows = points if foreign.is_foreign(points) else check.as_points(points)
        rows = xp.asarray(rows, dtype=xp.float64, device=image.device)
        sets = xp.reshape(rows, _point_sets(tuple(rows.shape), lead))
        jets = self._twin.arrays.jets(images, mode, sets, None)
        return xp.reshape(jets, (*lead, *jets.shape[1:]))


@dataclass(frozen=True, repr=False)
class ListedBank(GaborBank):
    """A wavelet of its own for each channel, as `from_skimage` and `from_opencv` make them.

    A scale is a set of channels with one frequency and envelope, and `orientations` the size of the
    largest. The other numbers of a regular bank mean nothing here.
    """

    listed: tuple[Wavelet, ...] = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<GaborBank of {self.channels} listed wavelets, {self.backend} backend>"

    @once
    def wavelets(self) -> Wavelets:
        return Wavelets(self.listed, bool(self.dc_free))


def _or_defaults(given: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    return {name: defaults[name] if value is None else value for name, value in given.items()}


def _peer_bank(
    wavelets: tuple[Wavelet, ...], listing: dict[str, Any], options: dict[str, Any], regular: bool
) -> GaborBank:
    """`listing` has the arguments that only a list of wavelets can honour."""
    options = {"dc_free": False} | options
    ladder = sorted(options.keys() - {"dc_free", "tolerance", "backend"})
    if not ladder and not (regular and len(wavelets) == 1):
        sizes = np.bincount(Wavelets(wavelets, False).groups)
        return ListedBank(len(sizes), int(sizes.max()), **options, listed=wavelets)
    if len(wavelets) > 1 or any(value is not None for value in listing.values()):
        raise TypeError(
            f"{' and '.join(ladder)} cannot go with lists of values, or with {', '.join(listing)}"
        )
    k, _, along, across, *_ = wavelets[0]
    options.setdefault("scales", 1)
    return GaborBank(**options, k_max=k, sigma=along * k, aspect=across / along)


_JOB_BANK = GaborBank(tolerance=1e-3)  # below the noise of 8-bit pictures


def job_bank(bank: GaborBank | None) -> GaborBank:
    if isinstance(bank, ListedBank):
        raise ValueError(
            "bank must have regular scales and orientations here, not a list of wavelets: "
            "give from_skimage or from_opencv `orientations` in place of `theta`"
        )
    return _JOB_BANK if bank is None else check.instance_of(bank, GaborBank, "bank")


def _point_sets(shape: tuple[int, ...], lead: tuple[int, ...]) -> tuple[int, int, int]:
    if not lead and shape[1:] == (1, 2):  # as OpenCV has them
        return 1, shape[0], 2
    if len(shape) < 2 or shape[-1] != 2 or shape[:-2] not in ((), lead):
        each = f", or {(*lead, 'N', 2)} for a set per image" if lead else ""
        raise ValueError(f"points must have shape (N, 2){each}; got {shape}")
    return math.prod(shape[:-2]), shape[-2], 2
