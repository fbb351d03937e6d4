from dataclasses import replace

import numpy as np
import pytest

import jetview as jv

SHAPE = (100, 140)
RANDOM = np.random.default_rng(0)
WORLD = RANDOM.uniform(-30, 30, (25, 3))
POSES = [(10, 14), (53, 14), (10, 43)]


def orthographic(pan, tilt):
    return jv.Camera.from_angles(pan, tilt, SHAPE)


def perspective(pan, tilt):
    rotation = jv.Camera.from_angles(pan, tilt, SHAPE, roll=pan / 3).rotation
    return jv.Camera.from_opencv([[200, 0, 60], [0, 210, 55], [0, 0, 1]], rotation, [4, -3, 180])


def graphs_of(cameras, backend="native", noise=0.0):
    bank, random = jv.GaborBank(backend=backend), np.random.default_rng(1)
    return [
        jv.Graph(
            c.project(WORLD) + random.normal(0, noise, (25, 2)),
            random.normal(size=(25, 64)).view(complex),
            SHAPE,
            bank,
            camera=c,
        )
        for c in cameras
    ]


def test_camera_conventions():
    camera = orthographic(0, 0)
    np.testing.assert_allclose(
        camera.project([[0, 0, 0], [1, 0, 0], [0, 0, 1]]),
        [[69.5, 49.5], [70.5, 49.5], [69.5, 48.5]],
    )
    assert orthographic(5, 0).project([[0, -10, 0]])[0, 0] < 69.5  # the near side moves left
    rolled = jv.Camera.from_angles(350, 20, SHAPE, -30)
    np.testing.assert_allclose([rolled.pan, rolled.tilt, rolled.roll], [350, 20, -30])
    lens, heights = perspective(40, 30), RANDOM.normal(0, 9, 25)
    np.testing.assert_allclose(lens.project(lens.unproject(WORLD[:, :2], heights)), WORLD[:, :2])


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("camera", [orthographic, perspective])
@pytest.mark.parametrize("samples", [2, 3])
def test_rigid_points_are_predicted_exactly(backend, camera, samples):
    graphs = graphs_of([camera(*pose) for pose in POSES[:samples]], backend)
    np.testing.assert_allclose(
        jv.interpolate(graphs, camera(30, 25)).points, camera(30, 25).project(WORLD), atol=1e-6
    )


@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_noisy_points_follow_the_formula_and_samples_come_back(backend):
    cameras, novel = [orthographic(*pose) for pose in POSES], orthographic(30, 25)
    graphs = graphs_of(cameras, backend, noise=2)
    weights = np.array([1 / np.arccos(c.towards @ novel.towards) for c in cameras])
    weights /= weights.sum()
    rows, seen = (
        np.vstack([c.rotation[:2] for c in cameras]),
        np.hstack([g.points - novel.centre for g in graphs]),
    )
    world = seen @ np.linalg.pinv(rows).T
    expected = novel.project(world) + sum(
        w * (g.points - g.camera.project(world)) for w, g in zip(weights, graphs, strict=True)
    )
    graph = jv.interpolate(graphs, novel)
    np.testing.assert_allclose(graph.points, expected, atol=1e-6)
    np.testing.assert_allclose(
        graph.jets, np.tensordot(weights, [g.jets for g in graphs], 1), atol=1e-5
    )
    for sample in graphs:
        again = jv.interpolate(graphs, sample.camera)
        np.testing.assert_allclose(again.points, sample.points, atol=1e-9)
        np.testing.assert_array_equal(again.jets, sample.jets.astype(np.complex64))


def test_the_papers_equations():
    cameras, novel = [orthographic(*pose) for pose in POSES], orthographic(30, 25)
    exact = jv.interpolate(graphs_of(cameras), novel, "paper")
    np.testing.assert_allclose(exact.points, novel.project(WORLD), atol=1e-6)
    graphs, (p1, p2, p) = graphs_of(cameras, noise=2), np.radians([10, 53, 30])
    x1, x2 = (g.points[:, 0] - 69.5 for g in graphs[:2])
    equation_1 = (np.sin(p2 - p) * x1 + np.sin(p - p1) * x2) / np.sin(p2 - p1)
    np.testing.assert_allclose(
        jv.interpolate(graphs, novel, "paper").points[:, 0] - 69.5, equation_1
    )


def test_unusable_graphs_are_refused():
    graphs, novel = (
        graphs_of([orthographic(0, 0), orthographic(40, 0), orthographic(0, 30)]),
        orthographic(20, 10),
    )
    with pytest.raises(ValueError, match="singular"):
        jv.interpolate(graphs, novel, "paper")
    with pytest.raises(ValueError, match="two or three"):
        jv.interpolate(graphs[:1], novel)
    with pytest.raises(ValueError, match="camera"):
        jv.interpolate([graphs[0], replace(graphs[1], camera=None)], novel)
    with pytest.raises(ValueError, match="same vertices"):
        jv.interpolate([graphs[0], replace(graphs[1], points=graphs[1].points[1:])], novel)
