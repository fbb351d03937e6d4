"""Each operation on the native backend, the NumPy backend and the peers."""

from functools import cache, partial
from itertools import pairwise

import cv2
import fft_peers
import filter_peers
import jet_peers
import numpy as np
import pytest
import reference
import skimage.data
import skimage.filters
from pictures import points_in, shifted

import jetview as jv

BACKENDS = {"jetview": "native", "NumPy backend": "numpy"}
BANK = jv.GaborBank()
SHAPES = [(128, 128), (256, 256), (251, 257), (512, 512), (480, 640), (1024, 1024), (2048, 2048)]
OTHER_BANKS = {
    "5 x 8": {"scales": 5},
    "6 orientations": {"orientations": 6},
    "sigma = pi": {"sigma": np.pi},
}


@cache
def photograph(shape):
    whole = np.pad(skimage.data.camera(), ((0, 1700), (0, 1700)), "symmetric")
    return (whole[100 : 100 + shape[0], 150 : 150 + shape[1]] / 255).astype(np.float32)


def size(shape):
    return f"{shape[1]} x {shape[0]}"


def jet_error(bank, image, points, jets):
    """Against the float64 definition, at some of the points."""
    return reference.error(jets[:40], reference.jets(bank, image, points[:40], "wrap"))


def dense_call(who, options, image):
    """A call that gives (H, W, channels)."""
    bank = jv.GaborBank(**options, backend=BACKENDS.get(who, "native"))
    if who in BACKENDS:
        out = bank.transform(image)  # aligned, as the peers' arrays are
        return partial(bank.transform, image, "wrap", out, 1)
    peer = (fft_peers.FASTEST | {"scipy.fft": fft_peers.ScipyFFT})[who](bank, image.shape)
    return lambda: peer(image).transpose(1, 2, 0)


def measure_dense(measure, work, who, options, shape):
    image, pixels = photograph(shape), np.rint(points_in(shape, 40)).astype(int)
    error = partial(jet_error, jv.GaborBank(**options), image, pixels)
    measure(
        work,
        who,
        dense_call(who, options, image),
        lambda dense: error(dense[tuple(pixels.T[::-1])]),
    )


@pytest.mark.parametrize("who", [*BACKENDS, *fft_peers.FASTEST, "scipy.fft"])
@pytest.mark.parametrize("shape", SHAPES, ids=size)
def test_transform(measure, shape, who):
    if who in ("NumPy backend", "scipy.fft") and shape[0] > 1024:
        pytest.skip("seconds a call")
    measure_dense(measure, f"transform, {size(shape)}", who, {}, shape)


def test_transform_scikit_image(measure):
    image, pixels = photograph(SHAPES[0]), np.rint(points_in(SHAPES[0], 40)).astype(int)

    def call():
        waves = ((np.hypot(*k), np.arctan2(k[1], k[0])) for k in BANK.wave_vectors)
        parts = [
            skimage.filters.gabor(
                image,
                k / 2 / np.pi,
                theta,
                sigma_x=BANK.sigma / k,
                sigma_y=BANK.sigma / k,
                mode="wrap",
            )
            for k, theta in waves
        ]
        return np.stack([real + 1j * imaginary for real, imaginary in parts], -1)[
            tuple(pixels.T[::-1])
        ]

    measure(
        f"transform, {size(SHAPES[0])}",
        "scikit-image",
        call,
        partial(jet_error, BANK, image, pixels),
    )


@pytest.mark.parametrize("who", ["jetview", *fft_peers.FASTEST])
@pytest.mark.parametrize("shape", [(128, 128), (512, 512)], ids=size)
@pytest.mark.parametrize("name", OTHER_BANKS)
def test_transform_other_banks(measure, name, shape, who):
    measure_dense(measure, f"transform, {size(shape)}, {name}", who, OTHER_BANKS[name], shape)


def filter_error(bank, image, real, values_at):
    """Against float64 sums at some pixels."""
    (x, y), taps = np.rint(points_in(image.shape, 40)).astype(int).T, bank.filters()
    padded = reference.extended(image, taps.shape[1] // 2, "mirror")
    patches = np.lib.stride_tricks.sliding_window_view(padded, taps.shape[1:])[y, x]
    truth = np.tensordot(patches, taps[:, ::-1, ::-1], ((1, 2), (1, 2)))
    return reference.error(values_at(x, y), truth.real if real else truth)


@pytest.mark.parametrize("who", ["jetview", *filter_peers.PEERS])
@pytest.mark.parametrize(("side", "real"), [(128, False), (512, False), (2048, False), (512, True)])
@pytest.mark.parametrize("name", filter_peers.TUTORIAL_BANKS)
def test_tutorial_banks(measure, name, side, real, who):
    bank, image = filter_peers.TUTORIAL_BANKS[name], photograph((side, side))
    if who == "jetview":
        out = bank.transform(image, real=real)
        call, at = (
            partial(bank.transform, image, "mirror", out, 1, real=real),
            lambda x, y: out[y, x],
        )
    else:
        peer = filter_peers.PEERS[who](bank, image.shape, real)
        call, at = partial(peer, image), peer.at
    work = f"{name}, {side} x {side}{', real parts' * real}"
    measure(work, who, call, lambda _: filter_error(bank, image, real, at))


@pytest.mark.parametrize("who", ["jetview", "filter2D"])
@pytest.mark.parametrize("side", [128, 1024])
def test_features(measure, side, who):
    """The variances of real parts, as in scikit-image's texture example."""
    bank, image = filter_peers.TUTORIAL_BANKS["scikit-image's 16"], photograph((side, side))
    peer = filter_peers.Filter2D(bank, image.shape, True)
    truth = peer(image).var((1, 2), np.float64)
    calls = {
        "jetview": lambda: bank.features(image, mode="mirror", threads=1, real=True).variance,
        "filter2D": lambda: np.square([cv2.meanStdDev(own)[1].item() for own in peer(image)]),
    }
    measure(
        f"texture features, {side} x {side}", who, calls[who], partial(reference.error, truth=truth)
    )


@pytest.mark.parametrize("who", [*BACKENDS, "NumPy gather", "pyFFTW"])
@pytest.mark.parametrize("count", [150, 5000])
@pytest.mark.parametrize("side", [128, 1024])
def test_jets(measure, side, count, who):
    """The peers are let off with whole pixels; jetview samples between them."""
    image, points = photograph((side, side)), points_in((side, side), count)
    if who in BACKENDS:
        call = partial(jv.GaborBank(backend=BACKENDS[who]).jets, image, points, "wrap", 1)
    else:
        peer = (
            jet_peers.FromDense(fft_peers.PrunedFFTW(BANK, image.shape))
            if who == "pyFFTW"
            else jet_peers.Gather(BANK)
        )
        points = np.rint(points)
        call = partial(peer, image, points)
    measure(f"{count} jets, {side} x {side}", who, call, partial(jet_error, BANK, image, points))


def lucas_kanade(frames, points):
    path = [points.astype(np.float32)]
    for a, b in pairwise(frames):
        path.append(cv2.calcOpticalFlowPyrLK(a, b, path[-1], None)[0])
    return np.array(path)


def dis_flow(frames, points):
    dis, path = (
        cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
        [points.astype(np.float32)],
    )
    for a, b in pairwise(frames):
        path.append(
            path[-1] + cv2.remap(dis.calc(a, b, None), path[-1][None], None, cv2.INTER_LINEAR)[0]
        )
    return np.array(path)


@pytest.mark.parametrize("who", ["jetview", "PyrLK", "DIS flow"])
@pytest.mark.parametrize("count", [150, 1000])
@pytest.mark.parametrize("side", [128, 256])
def test_track(measure, side, count, who):
    """Known Fourier shifts of up to 4 pixels a frame; the error is the median per step, in pixels."""
    random, scene = np.random.default_rng(3), skimage.data.gravel()
    steps = random.uniform(-2.8, 2.8, (20, 2))
    offsets = np.vstack([[0, 0], steps.cumsum(0)])
    frames = np.array(
        [shifted(scene, *offset)[100 : 100 + side, 100 : 100 + side] for offset in offsets]
    )
    frames, points = (
        frames.clip(0, 255).round().astype(np.uint8),
        points_in((side, side), count, 28),
    )
    if who == "jetview":
        call = lambda: jv.track(frames, points, 1).points  # noqa: E731
    else:
        call = partial(lucas_kanade if who == "PyrLK" else dis_flow, frames, points)
    work = f"track {count} points, 20 steps of {side} x {side}"
    measure(
        work,
        who,
        call,
        lambda path: np.median(np.linalg.norm(np.diff(path, axis=0) - steps[:, None], axis=2)),
    )


@pytest.mark.parametrize("who", BACKENDS)
def test_displacement(measure, who):
    """The error is that of one solve for a shift of a pixel, in pixels."""
    image, points = skimage.data.gravel(), points_in((512, 512), 5000)
    a, b = BANK.jets(image, points), BANK.jets(image, points - [0.8, 0.6])
    call = partial(jv.GaborBank(backend=BACKENDS[who]).displacement, a, b, 1)
    measure(
        "5000 displacements",
        who,
        call,
        lambda shifts: np.median(np.hypot(*(shifts - [0.8, 0.6]).T)),
    )


@pytest.mark.parametrize("kind", ["magnitude", "phase", "disparity", "canberra", "phase_diff"])
def test_similarity(measure, kind):
    jets = BANK.jets(skimage.data.gravel(), points_in((512, 512), 5000))
    measure(
        f"5000 similarities, {kind}",
        "jetview",
        partial(BANK.similarity, jets, 2 * jets, kind),
        lambda s: np.abs(s - 1).max(),
    )


@cache
def toy_graphs():
    return [jv.grid_graph(view) for view in jv.Toy().views(50, 1)[:2]]


@pytest.mark.parametrize("who", BACKENDS)
def test_reconstruct(measure, who):
    graph = toy_graphs()[0]
    points = graph.points + np.random.default_rng(0).normal(0, 1, graph.points.shape)
    truth = reference.reconstruct(BANK, points, graph.jets.astype(complex), graph.shape, 7)
    call = partial(
        jv.GaborBank(backend=BACKENDS[who]).reconstruct, points, graph.jets, graph.shape, threads=1
    )
    measure("reconstruct a graph", who, call, lambda image: reference.error(image, truth))


@pytest.mark.parametrize("who", BACKENDS)
def test_relative_error(measure, who):
    a, b = (graph.reconstruct() for graph in toy_graphs())
    call = partial(jv.relative_error, a, b, bank=jv.GaborBank(backend=BACKENDS[who]))
    measure("error E", who, call, lambda error: abs(error / reference.relative_error(a, b, 2) - 1))
