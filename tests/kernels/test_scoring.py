"""Whole cells in one call, against the float64 definitions of each step."""

import numpy as np
import pytest
import reference
from pictures import points_in, texture

import jetview as jv
from jetview.kernels.backend import SampledCells

SHAPE, RADIUS = (45, 58), 6.0
VERTEX_BOUNDS, ENTRY_BOUNDS = np.array([0, 30, 31, 50]), np.array([0, 4, 4, 7])


def cells_of(bank, max_shift, stray=0.0):
    """Three cells, of which one has no entries and one lacks its upper sample."""
    random, kernels = np.random.default_rng(0), bank.kernels
    points = [points_in(SHAPE, 50) + random.normal(0, 1 + stray, (50, 2)) for _ in range(3)]
    jets = [jv.GaborBank().jets(texture(SHAPE, s), points_in(SHAPE, 50)) for s in range(3)]
    poses = jv.Camera.from_angles(*random.uniform(0, 30, (2, 16)), SHAPE).projection
    cameras, weights = poses[:9].reshape(3, 3, 3, 4), random.dirichlet([1, 1, 1], 7)
    cameras[2, 2], weights[4:] = 0, [[0.7, 0.3, 0], [0.2, 0.8, 0], [0, 1, 0]]
    poses[15] = cameras[2, 1]

    def drawn(first, end):
        return kernels.draw(points[0][first:end], jets[0][first:end], RADIUS, SHAPE, max_shift)

    starts = [drawn(*VERTEX_BOUNDS[k : k + 2]) for k in range(3)]
    truths = [drawn(3 * g, 3 * g + 25) for g in range(7)]
    bounds, is_sample = (VERTEX_BOUNDS, ENTRY_BOUNDS), np.arange(7) == 6
    return SampledCells(
        points, jets, cameras, starts, *bounds, poses[9:], weights, truths, is_sample, None
    )


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize(("max_shift", "stray"), [(2, 0), (0, 0), (9, 30)])
def test_cells_match_the_definitions(backend, max_shift, stray):
    bank = jv.GaborBank(backend=backend)
    cells, twin = cells_of(bank, max_shift, stray), jv.GaborBank(backend="numpy").kernels
    errors = bank.kernels.score(cells, RADIUS, True)
    for g, k in enumerate([0, 0, 0, 0, 2, 2, 2]):
        (points, jets), has, weights = cells.graphs(k), cells.has(k), cells.weights[g]
        placed = twin.positions(
            points[has], cells.cameras[k, has], cells.novels[g : g + 1], weights[None, has]
        )[0]
        nearest, truth = weights.argmax(), cells.truths[g].picture
        graphs = (placed, np.tensordot(weights, jets, 1)), (points[nearest], jets[nearest])
        for (at, own), found in zip(graphs, errors[:, g], strict=True):
            image = reference.reconstruct(bank, at, own.astype(complex), SHAPE, RADIUS)
            assert found == pytest.approx(reference.relative_error(truth, image, max_shift), 1e-4)
        assert cells.truths[g].blank == pytest.approx(reference.relative_error(truth, 0 * truth, 0))


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300, 1e6])
def test_points_may_be_anywhere(isa, value):
    bank = jv.GaborBank()
    placed = np.full((4 * 30 + 3 * 19, 2), value)
    errors = bank.kernels.score((cells := cells_of(bank, 2))._replace(placed=placed), RADIUS, False)
    assert errors[0, :6] == pytest.approx([truth.blank for truth in cells.truths[:6]], 1e-5)
    assert np.isnan(errors[1]).all()


def test_cells_that_do_not_fit_their_arrays_are_refused():
    bank = jv.GaborBank()
    cells = cells_of(bank, 2)
    for change in (
        {"vertex_bounds": np.array([0, 60, 31, 50])},
        {"entry_bounds": np.array([0, 4, 4, 8])},
        {"truths": cells_of(bank, 3).truths},
        {"placed": np.zeros((5, 2))},
    ):
        with pytest.raises(ValueError):
            bank.kernels.score(cells._replace(**change), RADIUS, True)


@pytest.mark.parametrize("channels", [1, 6, 32, 40])
def test_magnitude_similarity_equals_its_twin(isa, channels):
    a, b = np.random.default_rng(0).normal(size=(2, 9, 2 * channels)).astype("f").view("F")
    a[3] = 0
    ours, twin = (jv.GaborBank(backend=name).kernels for name in ("native", "numpy"))
    np.testing.assert_allclose(
        ours.magnitude_similarity(a, b), twin.magnitude_similarity(a, b), 1e-5
    )
