import numpy as np
import pytest
from pictures import texture

import jetview as jv

IMAGES = np.stack([texture((283, 150), seed) for seed in (0, 1)])
BANKS = {
    "regular": lambda **options: jv.GaborBank(scales=3, orientations=6, **options),
    "listed": lambda **options: jv.GaborBank.from_skimage(
        [0.1, 0.3], theta=[[0], [1], [2]], **options
    ),
}


@pytest.fixture(params=BANKS.values(), ids=BANKS)
def make_bank(request):
    return request.param


def moments(values, weights):
    """(H, W, C) and (H, W)."""
    if not weights.any():
        return np.full((2, values.shape[-1]), np.nan)
    weights = np.broadcast_to(weights[..., None], values.shape)
    mean = np.average(values.astype(float), (0, 1), weights)
    return mean, np.average((values - mean) ** 2, (0, 1), weights)


def assert_features(bank, mask, block, real):
    found = bank.features(IMAGES, mask, block, real=real)
    dense = bank.transform(IMAGES, real=real, magnitude=not real)
    weights = np.broadcast_to(1.0 if mask is None else mask, IMAGES.shape).astype(float)
    height, width = np.broadcast_to(block or IMAGES.shape[1:], 2)
    rows, columns = range(0, 283, height), range(0, 150, width)
    cuts = [np.s_[i, y : y + height, x : x + width] for i in (0, 1) for y in rows for x in columns]
    truth = np.array([moments(dense[cut], weights[cut]) for cut in cuts])
    shape = (2, *((len(rows), len(columns)) if block else ()), bank.channels)
    np.testing.assert_allclose(found.mean, truth[:, 0].reshape(shape), rtol=2e-4, atol=1e-6)
    np.testing.assert_allclose(found.variance, truth[:, 1].reshape(shape), rtol=5e-4, atol=1e-10)


CASES = [
    (None, None, False),
    (None, 40, True),
    (IMAGES > 0.55, None, True),
    (np.maximum(IMAGES[0] - 0.5, 0) * (np.arange(150) > 70), (100, 33), False),
]


@pytest.mark.parametrize("case", CASES)
def test_moments_are_those_of_the_dense_responses(isa, make_bank, case):
    assert_features(make_bank(), *case)


@pytest.mark.parametrize("case", CASES)
def test_moments_in_numpy(make_bank, case):
    assert_features(make_bank(backend="numpy", tolerance=1e-5), *case)


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("real", [False, True])
def test_maxima_over_orientation(isa, make_bank, backend, real):
    bank = make_bank(backend=backend)
    found = bank.features(IMAGES[0], real=real, maxima=True)
    dense = bank.transform(IMAGES[0], real=real, magnitude=not real)
    for scale in range(bank.scales):
        own = bank.wavelets.groups == scale
        angles = np.arctan2(*bank.wave_vectors[own].T[::-1])[dense[..., own].argmax(-1)]
        np.testing.assert_allclose(found.maxima[..., scale], dense[..., own].max(-1), atol=1e-5)
        assert np.isclose(found.angles[..., scale], angles, atol=1e-6).mean() > 0.999


def test_threads_change_nothing(make_bank):
    bank, image = make_bank(), texture((700, 600)).astype(np.float32)
    one = bank.features(image, block=300, threads=1)
    three = bank.features(image, block=300, threads=3)
    np.testing.assert_array_equal([one.mean, one.variance], [three.mean, three.variance])
    assert one.maxima is None


def test_a_small_variance_survives_a_large_mean():
    bank, image = jv.GaborBank.from_skimage(0, sigma_x=1, sigma_y=1), 100 + 0.1 * IMAGES[0]
    truth = bank.transform(image, real=True).var(dtype=float)
    assert bank.features(image, real=True).variance[0] == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize(
    "bad", [{"mask": np.ones((3, 3))}, {"mask": -IMAGES[0]}, {"block": 0}, {"block": (1, 2, 3)}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        jv.GaborBank().features(IMAGES, **bad)
