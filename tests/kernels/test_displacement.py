import numpy as np
import pytest
from pictures import points_in, shifted, texture

import jetview as jv
from jetview.kernels.similarity import KINDS

IMAGE = texture((96, 120))
POINTS = points_in(IMAGE.shape, 77)


@pytest.mark.parametrize("shift", [(0.3, -0.6), (-2.75, 1.4), (2.8, 2.8), (0, -4)])
def test_three_solves_recover_a_fractional_shift(isa, shift):
    bank, moved = jv.GaborBank(), shifted(IMAGE, *shift)
    target, points = bank.jets(IMAGE, POINTS, "wrap"), POINTS.copy()
    for _ in range(3):
        points += bank.displacement(target, bank.jets(moved, points, "wrap"))
    assert np.median(np.hypot(*(points - POINTS - shift).T)) < 0.005


@pytest.mark.parametrize("orientations", [8, 5])
def test_backends_agree(isa, orientations):
    native, twin = (
        jv.GaborBank(orientations=orientations, backend=name) for name in ("native", "numpy")
    )
    a, b = native.jets(IMAGE, POINTS), native.jets(IMAGE, POINTS + 1.7)
    for ours, theirs in zip(
        *(bank.displacement(a, b, return_confidence=True) for bank in (native, twin)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_flat_patches_and_straight_edges_are_finite_and_doubted(backend):
    bank, edge = jv.GaborBank(backend=backend), np.repeat([[0.0] * 60 + [1.0] * 60], 120, 0)
    target = np.vstack(
        [np.zeros((1, 32)), bank.jets(edge, [[60, 60]]), bank.jets(IMAGE, [[50, 50]])]
    )
    found = np.vstack(
        [np.zeros((1, 32)), bank.jets(edge, [[59, 62]]), bank.jets(IMAGE, [[49, 50]])]
    )
    shifts, confidence = bank.displacement(target, found, return_confidence=True)
    assert np.isfinite(shifts).all()
    assert shifts[1, 0] == pytest.approx(1, abs=0.1)
    assert confidence[0] == 0 and confidence[1] < 0.02 and confidence[2] > 0.4


@pytest.mark.parametrize("kind", KINDS)
def test_similarities_ignore_contrast_and_broadcast(kind):
    bank = jv.GaborBank()
    jets = bank.jets(IMAGE, POINTS[:5])
    table = bank.similarity(jets[:, None], 3 * jets[None], kind)
    np.testing.assert_allclose(np.diag(table), 1, atol=1e-5)
    assert table[~np.eye(5, dtype=bool)].max() < 0.97
    assert np.isfinite(bank.similarity(0 * jets, jets, kind)).all()
