import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from pictures import points_in, texture

import jetview as jv

IMAGE = texture((41, 53))
BACKENDS = ["native", "numpy"]


def assert_matches_definition(bank, radius):
    points = points_in((55, 67), 37) - 7  # some lie outside
    jets = bank.jets(IMAGE, points)
    truth = reference.reconstruct(bank, points, jets.astype(complex), IMAGE.shape, radius)
    image = bank.reconstruct(points, jets, IMAGE.shape, radius)
    assert reference.error(image, truth) < 1e-5
    np.testing.assert_array_equal(image == 0, truth == 0)


@pytest.mark.parametrize("radius", [1.2, 7, 7.6, 19])
@pytest.mark.parametrize("orientations", [8, 3])
def test_matches_the_definition(isa, radius, orientations):
    assert_matches_definition(jv.GaborBank(orientations=orientations), radius)


def test_numpy_matches_the_definition():
    assert_matches_definition(jv.GaborBank(backend="numpy"), 7)


@pytest.mark.parametrize("backend", BACKENDS)
def test_one_jet_comes_back_from_its_own_picture(backend):
    bank, centre = jv.GaborBank(backend=backend), [[60, 60]]
    jet = bank.jets(IMAGE, [[20, 20]])
    assert (
        reference.error(bank.jets(bank.reconstruct(centre, jet, (121, 121), 60), centre), jet)
        < 1e-3
    )


@pytest.mark.parametrize("backend", BACKENDS)
def test_ties_the_radius_and_empty_graphs(backend):
    bank = jv.GaborBank(backend=backend)
    points, jets = [[10, 10], [16, 10]], bank.jets(IMAGE, [[5, 5], [30, 30]])
    both, first = (
        bank.reconstruct(points, jets, (21, 30)),
        bank.reconstruct(points[:1], jets[:1], (21, 30)),
    )
    np.testing.assert_allclose(both[:, :14], first[:, :14], atol=1e-6)
    assert both[10, 3] != 0 and both[10, 2] == 0
    assert not bank.reconstruct([], np.zeros((0, 32), complex), (5, 6)).any()


def test_tall_images_and_batches_agree_with_numpy(isa):
    points = np.stack([points_in((450, 40), 300, seed=s) for s in (1, 2)])
    jets = jv.GaborBank().jets(np.stack([texture((450, 40))] * 2), points)
    ours, theirs = (
        jv.GaborBank(backend=name).reconstruct(points, jets, (450, 40)) for name in BACKENDS
    )
    assert reference.error(ours, theirs) < 1e-5


@given(
    st.integers(0, 10**6),
    st.integers(1, 60),
    st.integers(1, 60),
    st.integers(0, 6),
    st.sampled_from(BACKENDS),
)
def test_error_matches_the_definition(seed, height, width, max_shift, backend):
    random = np.random.default_rng(seed)
    a, b = np.zeros((2, height, width), np.float32)
    for image in (a, b):
        (top, bottom), (left, right) = (
            np.sort(random.choice(n + 1, 2, replace=False)) for n in (height, width)
        )
        part = image[top:bottom, left:right]
        part[:] = random.normal(random.choice([0, 5]), 1, part.shape) * (
            random.random(part.shape) < 0.9
        )
    if max(a.max(), b.max()) > min(a.min(), b.min()):
        error = jv.relative_error(a, b, max_shift, jv.GaborBank(backend=backend))
        assert error == pytest.approx(reference.relative_error(a, b, max_shift), rel=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
def test_error_of_blank_shifted_and_batched_images(backend):
    bank, image = jv.GaborBank(backend=backend), np.pad(texture((170, 150)) - 0.5, 12)
    moved, blank = np.roll(image, (2, -1), (0, 1)), 0 * image
    errors = jv.relative_error([blank, image, image], [blank, moved, blank], bank=bank)
    np.testing.assert_allclose(errors, [0, 0, np.abs(image[image != 0]).mean()], rtol=1e-5)
    assert jv.relative_error(image, moved, 1, bank) == pytest.approx(
        reference.relative_error(image, moved, 1), rel=1e-5
    )
    with pytest.raises(ValueError, match="NaN"):
        jv.relative_error(image, np.where(image > 0.4, np.nan, image), bank=bank)
