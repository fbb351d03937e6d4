import numpy as np
import pytest

from jetview.experiment.cells import lay_cells


def grid(pans, tilts):
    tilt, pan = np.mgrid[:tilts, :pans].reshape(2, -1) * np.array([[90 / tilts], [360 / pans]])
    return pan, tilt


def entries(pan, tilt):
    return lay_cells(pan, tilt).entries(np.arange(len(pan)))


def test_the_papers_hemisphere_in_any_order():
    pan, tilt = (angles[np.random.default_rng(0).permutation(2500)] for angles in grid(100, 25))
    cell, row, column, view = entries(pan, tilt)
    assert len(view) == 73500
    np.testing.assert_allclose((pan[view] - pan[cell] + 1e-6) % 360, 3.6 * column, atol=1e-5)
    np.testing.assert_allclose(tilt[view] - tilt[cell], 3.6 * row, atol=1e-9)


@pytest.mark.parametrize(
    ("pans", "per_cell", "reach"),
    [(72, 10, 45), (36, 5, 40), (8, 3, 90), (100, 7, 43.2), (360, 7, 43), (128, 7, 42.1875)],
)
def test_rings(pans, per_cell, reach):
    assert len(entries(*grid(pans, 1))[0]) == pans * per_cell
    np.testing.assert_allclose(lay_cells(*grid(pans, 1)).right.degrees[:, -1], reach)


def test_gaps_and_repeats():
    pan = np.r_[np.arange(0, 200, 5.0), 50, 50]
    cells = lay_cells(pan, 0 * pan)
    assert cells.right.steps[39] == 0  # the last view before the gap
    assert (cells.right.degrees[[10, 40, 41], -1] == 45).all()
    assert (np.diff(cells.right.degrees[0, :10]) == 5).all()


def test_uneven_rings_climb_near_their_own_pan():
    rings = [(0, 48), (8, 47), (16, 44), (24, 41), (32, 37)]
    pan = np.concatenate([np.arange(n) * 360 / n + t for t, n in rings]) % 360
    tilt = np.concatenate([np.full(n, float(t)) for t, n in rings])
    cells = lay_cells(pan, tilt)
    assert (tilt[cells.right.views] == tilt[:, None]).all()
    tops = cells.up.views[:48, -1]
    assert (tilt[tops] == 32).all() and np.abs((pan[tops] - pan[:48] + 180) % 360 - 180).max() < 15
