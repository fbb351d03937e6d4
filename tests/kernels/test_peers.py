"""Listed banks against the libraries whose filters they are."""

import pickle

import numpy as np
import pytest
import reference
from pictures import points_in, texture

import jetview as jv

IMAGE = texture((61, 83)).astype(np.float32)
PIXELS = np.array([(0, 0), (82, 60), (7, 30), (41, 29)])
THETAS = np.arange(4) * np.pi / 4
BACKENDS = ("native", "numpy")


def assert_gives(bank, theirs, mode="reflect"):
    real = not np.iscomplexobj(theirs)
    ours, jets = bank.transform(IMAGE, mode, real=real), bank.jets(IMAGE, PIXELS, mode)
    assert max(map(reference.error, ours.T, theirs.T)) < 1e-4
    at_pixels = theirs[PIXELS[:, 1], PIXELS[:, 0]]
    assert reference.error(jets.real if real else jets, at_pixels) < 1e-4


def by_skimage(mode="reflect", **arguments):
    gabor = pytest.importorskip("skimage.filters").gabor
    rows = np.stack(np.broadcast_arrays(*arguments.values()), -1).reshape(-1, len(arguments))
    each = (dict(zip(arguments, row, strict=True)) for row in rows)
    pairs = [gabor(IMAGE.astype(float), mode=mode, **own) for own in each]
    return np.stack([real + 1j * imaginary for real, imaginary in pairs], -1)


SKIMAGE = {
    "defaults": {"frequency": 0.1},
    "texture example": {
        "theta": THETAS[:, None, None],
        "sigma_x": [[1], [3]],
        "sigma_y": [[1], [3]],
        "frequency": [0.05, 0.25],
    },
    "elliptical": {"frequency": 0.1, "theta": [0, 0.7, -2], "sigma_x": 3, "sigma_y": 1},
    "one width": {"frequency": 0.2, "theta": 1, "sigma_y": [0.4, 5], "bandwidth": 2},
    "Nyquist": {"frequency": [0.45, 0.5, 0.6], "theta": [0.3, 0, 1.2]},
    "cuts and phases": {
        "frequency": 0.15,
        "theta": 0.5,
        "n_stds": [0.1, 1, 7],
        "offset": [1, 2, 3],
    },
    "no wave": {"frequency": 0, "sigma_x": 2, "sigma_y": 1},
}


@pytest.mark.parametrize("arguments", SKIMAGE.values(), ids=SKIMAGE)
def test_skimage(isa, arguments):
    assert_gives(jv.GaborBank.from_skimage(**arguments), by_skimage(**arguments))


@pytest.mark.parametrize("arguments", SKIMAGE.values(), ids=SKIMAGE)
def test_skimage_in_numpy(arguments):
    assert_gives(jv.GaborBank.from_skimage(**arguments, backend="numpy"), by_skimage(**arguments))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("mode", ["constant", "nearest", "mirror", "wrap"])
def test_skimage_borders(backend, mode):
    bank = jv.GaborBank.from_skimage(**SKIMAGE["elliptical"], backend=backend)
    assert_gives(bank, by_skimage(mode, **SKIMAGE["elliptical"]), mode)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("ksize", "sigma", "lambd", "gamma", "psi"),
    [
        ((31, 31), 4, 10, 0.5, ()),
        ((31, 31), 4, 10, 0.5, (0,)),
        ((0, 0), 2.5, 7, 0.7, ()),
        ((8, 21), 5, 3, 1e-9, (1,)),
        ((5, -1), 1, np.pi / 4, 2, (0.3,)),
        ((1, 1), 3, 5, 1, (0.3,)),
    ],
)
def test_opencv(backend, ksize, sigma, lambd, gamma, psi):
    cv2, thetas = pytest.importorskip("cv2"), np.arange(5) * np.pi / 5
    kernels = [cv2.getGaborKernel(ksize, sigma, theta, lambd, gamma, *psi) for theta in thetas]
    theirs = np.stack([cv2.filter2D(IMAGE.astype(float), -1, kernel) for kernel in kernels], -1)
    bank = jv.GaborBank.from_opencv(
        sigma, lambd, theta=thetas, gamma=gamma, ksize=ksize, psi=psi or None, backend=backend
    )
    assert_gives(bank, theirs, "mirror")


@pytest.mark.parametrize("widths", [{}, {"sigma_x": 3}, {"sigma_x": 1, "sigma_y": 1}])
def test_regular_banks_from_skimage_have_whole_envelopes(widths):
    bank = jv.GaborBank.from_skimage(0.2, orientations=4, **widths)
    assert_gives(bank, by_skimage(frequency=0.2, theta=THETAS, n_stds=9, **widths))


def test_regular_banks_from_opencv_are_normalised():
    cv2, bank = pytest.importorskip("cv2"), jv.GaborBank.from_opencv(4, 10, orientations=4)
    kernels = [cv2.getGaborKernel((51, 51), 4, theta, 10, 1, 0) for theta in THETAS]
    theirs = np.stack([cv2.filter2D(IMAGE, -1, kernel) for kernel in kernels], -1)
    ours = 2 * np.pi * 4**2 * bank.transform(IMAGE, "mirror", real=True)
    assert reference.error(ours, theirs) < 2e-4


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (333, 401)])
@pytest.mark.parametrize("channels", [1, 5, 17])
@pytest.mark.parametrize("part", [{}, {"real": True}, {"magnitude": True}])
def test_tiles_join_at_any_size(isa, shape, channels, part):
    native, twin = (
        jv.GaborBank.from_skimage(0.13, theta=np.arange(channels), sigma_y=2, backend=backend)
        for backend in BACKENDS
    )
    image = texture(shape) + 1
    ours = native.transform(image, ("nearest", "wrap"), threads=1, **part)
    np.testing.assert_allclose(ours, twin.transform(image, ("nearest", "wrap"), **part), atol=2e-6)
    np.testing.assert_array_equal(
        ours, native.transform(image, ("nearest", "wrap"), None, 3, **part)
    )


def test_filters_far_larger_than_the_picture():
    bank, image = jv.GaborBank.from_skimage(0.004, theta=0.4), texture((30, 50))
    dense, jets = bank.transform(image), bank.jets(image, [(20, 11)])
    np.testing.assert_allclose(dense[11, 20], jets[0], atol=1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
def test_listed_banks_do_all_that_regular_ones_do(backend):
    regular = jv.GaborBank(scales=3, orientations=4, backend=backend)
    order = np.random.default_rng(0).permutation(12)
    k, angle = np.hypot(*regular.wave_vectors[order].T), THETAS[order % 4]
    widths = {"sigma_x": 2 * np.pi / k, "sigma_y": 2 * np.pi / k}
    listed = jv.GaborBank.from_skimage(
        k / 2 / np.pi, **widths, theta=angle, n_stds=np.inf, dc_free=True, backend=backend
    )
    listed, points = pickle.loads(pickle.dumps(listed)), points_in(IMAGE.shape, 30)
    a, b = (regular.jets(IMAGE, points + shift) for shift in (0, 1.5))
    assert reference.error(listed.responses(IMAGE).jets(points), a[:, order]) < 1e-4
    np.testing.assert_allclose(listed.filters(9), regular.filters(9)[order], atol=1e-8)
    np.testing.assert_allclose(
        listed.displacement(a[:, order], b[:, order]), regular.displacement(a, b), atol=1e-3
    )
    picture = listed.reconstruct(points, a[:, order], IMAGE.shape)
    assert reference.error(picture, regular.reconstruct(points, a, IMAGE.shape)) < 1e-3


@pytest.mark.parametrize("backend", BACKENDS)
def test_short_and_cut_wavelets_can_be_free_of_dc(backend):
    bank = jv.GaborBank.from_skimage(
        [0.05, 0.4], sigma_x=1, sigma_y=2, dc_free=True, backend=backend
    )
    flat = np.full((40, 40), 0.7)
    assert np.abs(bank.transform(flat, "constant")[10:-10, 10:-10]).max() < 1e-6
    assert np.abs(bank.jets(flat, [(20.4, 19.7)], "constant")).max() < 1e-6
    np.testing.assert_allclose(
        bank.jets(IMAGE, [(7, 30)])[0], bank.transform(IMAGE)[30, 7], atol=1e-6
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda bank: bank.from_skimage([0.1, 0.2], theta=[0, 1, 2]), r"frequency \(2,\), theta"),
        (lambda bank: bank.from_skimage(0.1, theta=[]), "number of filters"),
        (lambda bank: bank.from_skimage(0.1, theta=np.arange(300)), "number of filters"),
        (lambda bank: bank.from_skimage(0), "sigma_x"),
        (lambda bank: bank.from_skimage(1e-5), "too large"),
        (lambda bank: bank.from_skimage(0.1, theta=np.nan), "theta"),
        (lambda bank: bank.from_skimage("0.1"), "frequency"),
        (lambda bank: bank.from_skimage(0.1, theta=1, orientations=4), "orientations cannot"),
        (lambda bank: bank.from_opencv(4, 10, theta=0, gamma=0), "ksize"),
        (lambda bank: bank.from_opencv(0, 10, theta=0), "sigma"),
        (lambda bank: jv.evaluate(jv.Toy().views(4, 1), bank=bank.from_skimage(0.1)), "regular"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make(jv.GaborBank)
