"""The transform and jets against the float64 definition."""

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from pictures import points_in, texture

import jetview as jv
from jetview import _core

MODES = (
    "reflect",
    "constant",
    "wrap",
    "mirror",
    "nearest",
    ("wrap", "constant"),
    ("constant", "mirror"),
)
BANKS = {
    "5x8": {"scales": 5},
    "6 orientations": {"orientations": 6},
    "sigma pi": {"sigma": np.pi},
    "13 orientations": {"scales": 2, "orientations": 13, "sigma": 4},
    "1 channel": {"scales": 1, "orientations": 1},
    "Nyquist": {"scales": 2, "orientations": 3, "k_max": np.pi, "sigma": 2, "dc_free": False},
    "with dc": {"scales": 2, "orientations": 4, "sigma": 3.5, "dc_free": False},
}


def assert_matches_definition(bank, image, mode):
    dense = reference.transform(bank, image, mode)
    assert reference.error(bank.transform(image, mode), dense) < bank.tolerance
    points = points_in(image.shape, 24)
    truth = reference.jets(bank, image, points, mode)
    by_sums, by_grid = bank.jets(image, points, mode), bank.responses(image, mode).jets(points)
    assert reference.error(by_sums, truth) < bank.tolerance
    assert reference.error(by_grid, truth) < bank.tolerance


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("tolerance", [1e-3, 1e-4, 1e-5])
def test_every_instruction_set_meets_the_tolerance(isa, mode, tolerance):
    assert_matches_definition(jv.GaborBank(tolerance=tolerance), texture((45, 67)), mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("tolerance", [1e-3, 1e-5])
def test_numpy_backend_meets_the_tolerance(mode, tolerance):
    assert_matches_definition(
        jv.GaborBank(tolerance=tolerance, backend="numpy"), texture((45, 67)), mode
    )


@pytest.mark.parametrize("options", BANKS.values(), ids=BANKS)
def test_other_banks(isa, options):
    assert_matches_definition(jv.GaborBank(**options), texture((37, 50)), "reflect")


@pytest.mark.parametrize("options", BANKS.values(), ids=BANKS)
def test_other_banks_in_numpy(options):
    assert_matches_definition(
        jv.GaborBank(**options, backend="numpy"), texture((37, 50)), "constant"
    )


@given(
    st.integers(2, 70),
    st.integers(2, 70),
    st.sampled_from(MODES),
    st.sampled_from(_core.supported_isas()),
    st.integers(1, 9),
)
def test_any_size(height, width, mode, isa, orientations):
    bank, image = (
        jv.GaborBank(scales=2, orientations=orientations),
        texture((height, width), slope=0),
    )
    before = _core.isa()
    _core.select_isa(isa)
    try:
        dense = bank.transform(image, mode)
    finally:
        _core.select_isa(before)
    truth = reference.transform(bank, image, mode)
    # A tiny periodic image may hold none of the bank's frequencies.
    assert np.linalg.norm(dense - truth) < 1e-4 * max(
        np.linalg.norm(truth), 0.05 * np.sqrt(truth.size)
    )


@pytest.mark.parametrize("magnitude", [False, True])
@pytest.mark.parametrize("orientations", [8, 6])
def test_outputs_too_large_for_the_cache(isa, magnitude, orientations):
    bank, image = jv.GaborBank(orientations=orientations), texture((521, 277))
    dtype, shape = np.float32 if magnitude else np.complex64, (*image.shape, bank.channels)
    guarded = np.full(np.prod(shape) + 6, 7, dtype)
    out = bank.transform(image, out=guarded[3:-3].reshape(shape), magnitude=magnitude)
    truth = jv.GaborBank(orientations=orientations, backend="numpy").transform(
        image, magnitude=magnitude
    )
    assert reference.error(out, truth) < 1e-4
    assert np.abs(out - truth).max() < 2e-3 * np.abs(truth).max()
    assert (guarded[[0, 1, 2, -3, -2, -1]] == 7).all()


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("mode", MODES)
def test_points_outside_the_image(backend, mode):
    bank, image = jv.GaborBank(backend=backend), texture((30, 41))
    points = np.array([[-7.3, 4.5], [50.2, -3.1], [20, 15], [-1, 30], [100.5, 70.25]])
    truth = reference.jets(bank, image, points, mode)
    assert reference.error(bank.jets(image, points, mode), truth) < 1e-4
    assert reference.error(bank.responses(image, mode).jets(points), truth) < 1e-4


def test_phases_stay_exact_far_from_the_origin():
    bank, tile = jv.GaborBank(tolerance=1e-5), texture((16, 50))
    points = points_in(tile.shape, 20)
    far = bank.responses(np.tile(tile, 400), "wrap").jets(points + np.array([19900, 0]))
    assert reference.error(far, reference.jets(bank, tile, points, "wrap")) < 1e-5


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("sigma", [np.pi, 2 * np.pi])
def test_a_constant_image_gives_zero(backend, sigma):
    bank, image = jv.GaborBank(sigma=sigma, backend=backend), np.full((20, 33), 200, np.uint8)
    assert np.abs(bank.transform(image)).max() < 1e-7
    assert np.abs(bank.jets(image, [[3.5, 7.25]])).max() < 1e-7


def test_a_wave_excites_its_own_channel_with_the_documented_phase():
    bank, (y, x) = jv.GaborBank(), np.mgrid[:120, :140]
    k = np.pi / 2 / 2**0.5 * np.array([np.cos(3 * np.pi / 8), np.sin(3 * np.pi / 8)])
    jet = bank.jets(np.cos(k[0] * x + k[1] * y), [[70.3, 60.6]])[0]
    assert np.abs(jet).argmax() == 8 + 3
    assert jet[11] == pytest.approx(0.5 * np.exp(1j * k @ [70.3, 60.6]), abs=1e-4)


@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_agrees_with_bob(data, backend):
    bob, bank = np.load(data / "bob-vectors.npz"), jv.GaborBank(backend=backend)
    image = bob["image"].astype(np.float32)
    a, b = (bank.jets(image, bob[name][:, ::-1], "wrap") for name in ("points_yx", "points2_yx"))
    assert reference.error(a, bob["s4d8_jets"]) < 1e-4
    for kind, name in {
        "magnitude": "ScalarProduct",
        "phase": "AbsPhase",
        "canberra": "Canberra",
    }.items():
        np.testing.assert_allclose(bank.similarity(a, b, kind), bob[f"s4d8_sim_{name}"], atol=2e-3)
    # bob unwraps each scale only once, so a few pairs settle elsewhere.
    same = np.abs(bank.displacement(a, b) - bob["s4d8_disparity_yx"][:, ::-1]).max(1) < 0.02
    assert same[:40].mean() >= 0.9
    for kind in ("disparity", "phase_diff", "phase_diff_plus_canberra"):
        theirs = bob[f"s4d8_sim_{kind.title().replace('_', '')}"]
        np.testing.assert_allclose(bank.similarity(a, b, kind)[same], theirs[same], atol=2e-3)


def test_elliptical_banks_sample_between_pixels_and_track():
    bank, image = jv.GaborBank(aspect=0.6), texture((90, 100))
    points = np.array([[40.3, 50.6], [55.5, 38.2]])
    summed, interpolated = bank.jets(image, points), bank.responses(image).jets(points)
    assert np.linalg.norm(summed - interpolated) < 1e-3 * np.linalg.norm(summed)
    tracks = jv.track([image, np.roll(image, 2, 1)], points, bank=bank)
    np.testing.assert_allclose(tracks.points[1], points + np.array([2, 0]), atol=0.02)


@pytest.mark.parametrize("width", [6, 14, 30])
def test_wrapping_is_not_mistaken_for_a_reflection(isa, width):
    assert_matches_definition(jv.GaborBank(scales=1), texture((20, width), slope=0), "wrap")
