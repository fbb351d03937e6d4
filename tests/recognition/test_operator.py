import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import jetview as jv

POSES = ((0, 10), (35, 15), (15, 45))
seeds, angles = st.integers(0, 1000), st.floats(-180, 180)


def cloud(seed=0, count=40):
    return np.random.default_rng(seed).uniform(-50, 50, (count, 3))


def view(shape, pan, tilt, roll=0):
    return shape @ jv.Camera.from_angles(pan, tilt, (128, 96), roll).rotation[:2].T + (47.5, 63.5)


def model(shape, poses=POSES):
    return np.array([view(shape, *pose) for pose in poses])


def noisy(points, deviation, seed=1):
    return points + np.random.default_rng(seed).normal(0, 1, np.shape(points)) * deviation


@given(seeds, angles, st.floats(-90, 90), angles, st.floats(1e-3, 1e3), st.sampled_from([2, 3]))
def test_any_rigid_view_is_accepted_and_another_object_is_not(seed, pan, tilt, roll, scale, count):
    operator = jv.RecognitionOperator(model(cloud(seed))[:count])
    assert operator.residual(scale * view(cloud(seed), pan, tilt, roll) + 900) < 1e-8
    assert operator.accepts(view(cloud(seed), pan, tilt, roll), noise=0)
    assert operator.residual(scale * view(cloud(seed + 1), pan, tilt, roll)) > 0.6


def test_the_residual_is_the_weighted_least_squares_one_at_any_position_and_scale():
    operator, points = jv.RecognitionOperator(model(cloud())), noisy(view(cloud(), 70, 5), 3)
    weights = np.random.default_rng(2).uniform(0, 2, 40)
    root = np.sqrt(weights)[:, None]
    missed = np.linalg.lstsq(np.c_[cloud(), np.ones(40)] * root, points * root)[1].sum()
    spread = np.square(root * (points - np.average(points, 0, weights))).sum()
    for moved in (points, points * 1e-3, points * 50 + 1e6):
        assert operator.residual(moved, weights) == pytest.approx(np.sqrt(missed / spread))


def test_hidden_points_are_dropped_and_predicted():
    operator, true = jv.RecognitionOperator(model(cloud())), view(cloud(), 100, -20)
    points = true.copy()
    points[5:30], points[31, 0] = np.nan, np.nan
    assert operator.residual(points) < 1e-9
    np.testing.assert_allclose(operator.predict(points), true, atol=1e-7)
    assert (np.isnan(operator.misses(points)) == np.isnan(points).any(1)).all()


def test_a_point_without_weight_has_no_say_but_has_a_miss():
    operator, points = jv.RecognitionOperator(model(cloud())), view(cloud(), 20, 20)
    points[0] += (30, 40)
    misses = operator.misses(points, np.arange(40) > 0)
    np.testing.assert_allclose(misses, [50] + [0] * 39, atol=1e-7)


def test_queries_that_cannot_be_tested_are_not_accepted():
    operator = jv.RecognitionOperator(model(cloud()), noise=0.1)
    queries = np.repeat(view(cloud(), 20, 20)[None], 5, 0)
    queries[0], queries[1, 3:], queries[2, 4:], queries[3] = np.nan, np.nan, np.nan, 0.1
    assert np.isinf(operator.residual(queries)).tolist() == [True] * 4 + [False]
    assert operator.accepts(queries, 1).tolist() == [False] * 4 + [True]
    assert np.isnan(operator.predict(queries, robust=1)).all((1, 2)).tolist() == [1, 1, 0, 0, 0]


def test_coplanar_visible_points_still_have_a_residual():
    shape = cloud()
    shape[:10, 2] = 5
    points = view(shape, 50, 30)
    points[10:] = np.nan
    assert jv.RecognitionOperator(model(shape)).residual(points) < 1e-8


@pytest.mark.parametrize("method", ["residual", "misses", "predict", "rigidity", "apply", "recall"])
def test_many_queries_equal_one_at_a_time(method):
    views = model(cloud())
    call = getattr(jv.RecognitionOperator(views, q=views[0]), method)
    queries = noisy(model(cloud(), [(pan, 20) for pan in range(0, 360, 60)]), 1)
    queries[1, :7] = np.nan
    weights = np.random.default_rng(0).random((6, 40))
    np.testing.assert_allclose(call(queries, weights), list(map(call, queries, weights)))
    assert len(call(queries[:0])) == 0


@pytest.mark.parametrize("level", [0.01, 0.1])
@pytest.mark.parametrize(("count", "weighted"), [(5, False), (12, True), (60, True)])
def test_the_false_rejection_rate_is_the_stated_one(level, count, weighted):
    shape, random = cloud(3, count), np.random.default_rng(4)
    weights = random.uniform(0.2, 5, count) if weighted else np.ones(count)
    true = np.broadcast_to(view(shape, 80, 30), (20_000, count, 2))
    queries = noisy(true, 0.7 / np.sqrt(weights)[:, None])
    queries[:, 5:][random.random((20_000, count - 5)) < 0.3] = np.nan
    accepted = jv.RecognitionOperator(model(shape)).accepts(queries, 0.7, level, weights)
    assert 1 - accepted.mean() == pytest.approx(level, rel=0.2)


@pytest.mark.parametrize("count", [2, 3])
def test_the_threshold_allows_for_the_noise_of_the_model(count):
    views, true, rejected = model(cloud())[:count], view(cloud(), 80, 30), []
    for seed in range(1500):
        given, points = noisy(views, 0.5, 2 * seed), noisy(true, 0.5, 2 * seed + 1)
        operators = (jv.RecognitionOperator(given, noise=noise) for noise in (0.5, 0))
        rejected.append([not operator.accepts(points, 0.5, 0.1) for operator in operators])
    stated, ignored = np.mean(rejected, 0)
    assert stated == pytest.approx(0.1, abs=0.025)
    assert ignored > 0.9


def test_noisy_views_give_four_dimensions_and_more_of_them_a_better_space():
    views = noisy(model(cloud(), [(pan, pan / 3) for pan in range(0, 200, 10)]), 1)
    few, many = jv.RecognitionOperator(views[:3]), jv.RecognitionOperator(views)
    assert few.space.basis.shape == many.space.basis.shape == (4, 40)
    assert many.residual(view(cloud(), 90, 0)) < 0.2 * few.residual(view(cloud(), 90, 0))


def test_a_smooth_boundary_needs_a_higher_rank():
    # A point on a ball's outline stays one radius from the ball's centre, whatever the pose.
    rims = np.random.default_rng(7).normal(0, 8, (40, 2))
    views, novel = model(cloud()) + rims, view(cloud(), 60, 30) + rims
    assert jv.RecognitionOperator(views).residual(novel) > 0.05
    assert jv.RecognitionOperator(views, rank=6).residual(novel) < 1e-9


@given(seeds)
def test_the_robust_fit_finds_a_quarter_of_false_matches(seed):
    shape, random = cloud(seed, 150), np.random.default_rng(seed + 1)
    operator, true = jv.RecognitionOperator(model(shape)), view(shape, 25, 25)
    points = noisy(true, 0.3)
    points[:38] += random.uniform(6, 40, (38, 2))
    misses = operator.misses(points, robust=1.5)
    assert misses[:38].min() > 6 > 1.5 > misses[38:].max()
    assert np.abs(operator.predict(points, robust=1.5) - true).max() < 0.5
    assert np.median(operator.misses(points)[38:]) > 3


def test_the_coefficients_combine_the_model_views_into_the_prediction():
    views, points = noisy(model(cloud()), 0.5), noisy(view(cloud(), 60, -10), 1, 5)
    points[:9] = np.nan
    operator = jv.RecognitionOperator(views)
    factors, offset = operator.coefficients(points)
    combined = np.einsum("avc,vnc->na", factors, views) + offset
    np.testing.assert_allclose(combined, operator.predict(points), atol=1e-8)


@pytest.mark.parametrize("poses", [POSES, [(0, 0), (30, 0), (70, 0)]])
def test_rigidity_tells_a_rigid_view_from_an_affine_one(poses):
    operator = jv.RecognitionOperator(model(cloud(), poses) * [[[1]], [[2]], [[0.7]]])
    points = 3 * view(cloud(), 130, -40, 25)
    stretched, sheared = points * (2, 1), points @ [[1, 0.5], [0.5, 1]]
    assert operator.residual([stretched, sheared]).max() < 1e-9
    np.testing.assert_allclose(
        operator.rigidity([points, stretched, sheared]), [[0, 0], [0.6, 0], [0, 0.8]], atol=1e-8
    )


@pytest.mark.parametrize(
    ("views", "options", "cause"),
    [
        (model(cloud())[:2], {}, "three model views"),
        (model(cloud(), [(0, 0), (30, 10), (30, 10, 50)]), {}, "three different directions"),
        (noisy(model(cloud()), 1), {"rank": 5}, "rank=4"),
        (model(cloud()) * [[[1, 1]], [[4, 1]], [[1, 1]]], {}, "no rigid object"),
    ],
)
def test_rigidity_is_refused_where_the_model_cannot_tell(views, options, cause):
    with pytest.raises(jv.InputError, match=cause):
        jv.RecognitionOperator(views, **options).rigidity(views[0])


def test_the_matrix_is_the_papers_q_times_the_inverse_of_p():
    views = np.random.default_rng(0).normal(0, 30, (2, 9, 2))  # four independent vectors
    operator = jv.RecognitionOperator(views, rank=5, q=views[0])
    vectors = operator.space.vectors
    others = np.linalg.svd(np.vstack([vectors, np.ones(9)]))[2][5:]
    for axis, matrix in enumerate(operator.matrix()):
        p = np.vstack([vectors, np.ones(9), others]).T
        q = np.vstack([[views[0, :, axis]] * 4, np.zeros(9), others]).T
        np.testing.assert_allclose(matrix, q @ np.linalg.inv(p), atol=1e-9)
    points = cloud(1, 9)[:, :2]
    by_matrix = np.einsum("amn,na->ma", operator.matrix(), points)
    np.testing.assert_allclose(operator.apply(points), by_matrix, atol=1e-8)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_view_gives_the_sum_of_its_coefficients_times_q(noise):
    views = model(cloud())
    views = views + np.random.default_rng(0).normal(0, noise, views.shape)
    operator = jv.RecognitionOperator(views, q=views[1])
    novel = operator.predict(2 * view(cloud(), 75, 25) + 40)
    sums = operator.coefficients(novel).factors.sum((1, 2))
    np.testing.assert_allclose(operator.apply(novel), sums * views[1], atol=1e-7)


def test_a_view_gives_zero_or_the_familiar_view():
    views, novel, other = model(cloud()), 4 * view(cloud(), 200, 10), view(cloud(1), 20, 10)
    novel[:5] = np.nan
    detector, memory = jv.RecognitionOperator(views), jv.RecognitionOperator(views, q=views[1])
    assert np.abs(detector.apply(novel)).max() < 1e-8 < 10 < np.abs(detector.apply(other)).max()
    assert np.ptp(memory.apply(novel) / views[1], axis=0).max() < 1e-8
    np.testing.assert_allclose(memory.recall(novel), views[1], atol=1e-8)
    assert np.abs(memory.recall(other) - views[1]).max() > 10


def test_many_points_need_no_square_matrix():
    shape = cloud(0, 200_000)
    assert jv.RecognitionOperator(model(shape)).residual(view(shape, 70, 0)) < 1e-9


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize(
    ("views", "cause"),
    [
        (model(cloud(), [(10, 10)] * 3) + np.arange(3)[:, None, None], "identical"),
        (model(cloud(), [(10, 10), (10, 10, 40)]) * [[[1]], [[2]]], "in-plane rotation"),
        (model(cloud() * (1, 0, 1)), "planar"),
        (model(cloud() * (1, 0, 0)), "one line"),
        (model(cloud(count=4)), "too few points"),
        (model(cloud())[:1], "too few model views"),
        (model(cloud()) * np.nan, "NaN"),
    ],
)
def test_degenerate_views_are_refused_by_name(views, cause, noise):
    with pytest.raises(jv.InputError, match=cause):
        jv.RecognitionOperator(noisy(views, noise), noise=noise)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda o, v: o.residual(v[0, :-1]), "40 points"),
        (lambda o, v: o.residual(v[0] * np.inf), "infinity"),
        (lambda o, v: o.residual(v[0], np.ones(3)), "one number per point"),
        (lambda o, v: o.residual(v[0], -np.ones(40)), "not negative"),
        (lambda o, v: o.misses(v[0], robust=0), "robust"),
        (lambda o, v: o.threshold(v[0], 1, 0), "false_rejection"),
        (lambda o, v: o.recall(v[0]), "familiar view"),
        (lambda o, v: jv.RecognitionOperator(v[0]), r"\(V, N, 2\)"),
        (lambda o, v: jv.RecognitionOperator(v, rank=6), "span 4 dimensions"),
        (lambda o, v: jv.RecognitionOperator(v, q=v[0, :5]), "q must have"),
        (lambda o, v: jv.RecognitionNetwork({"a": o, "b": v[:, :9]}), "'b' has 9 points"),
        (lambda o, v: jv.RecognitionNetwork({"a": v[:1]}), "'a': too few model views"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    views = model(cloud())
    with pytest.raises(ValueError, match=cause):
        call(jv.RecognitionOperator(views), views)


def test_a_network_names_each_query_or_none():
    models = {f"m{seed}": model(cloud(seed)) for seed in range(30)}
    models["smooth"] = jv.RecognitionOperator(noisy(model(cloud(99)), 5), rank=6)
    network = jv.RecognitionNetwork(models)
    queries = noisy(np.array([view(cloud(seed), 50, 20) for seed in range(40)]), 0.5)
    queries[::2, :10] = np.nan
    alone = [operator.residual(queries) for operator in network.operators.values()]
    np.testing.assert_allclose(network.residuals(queries), np.transpose(alone))
    assert network.identify(queries, 0.5, 1e-6).tolist() == network.names[:30] + [None] * 10
    assert network.identify(queries[3], 0.5, 1e-6) == "m3"
    assert network.identify(queries[35], 0.5) is None
    outputs = (network.matrix()[0] @ view(cloud(3), 50, 20)[:, 0]).reshape(31, 40)
    assert np.flatnonzero(np.abs(outputs).max(1) < 1e-8).tolist() == [3]


def test_the_example_accepts_the_pyramid_and_rejects_the_cube(tmp_path, capsys):
    example = runpy.run_path(Path(__file__).parents[2] / "docs" / "examples" / "pyramid.py")
    example["main"](tmp_path / "pyramid.png")
    pyramid, cube = capsys.readouterr().out.splitlines()
    assert "accepted" in pyramid and "rejected" in cube
    assert np.asarray(Image.open(tmp_path / "pyramid.png")).std() > 0
