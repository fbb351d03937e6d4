import pickle

import numpy as np
import pytest
from pictures import texture

import jetview as jv

scenes = pytest.importorskip("scenes")
SHAPE = (300, 360)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def misses(found, truth):
    return np.hypot(*(found.points - truth).T)


@pytest.mark.parametrize("name", scenes.SUBJECTS)
@pytest.mark.parametrize(("size", "roll"), [(0.62, 160), (1, 0), (1.55, -67)])
def test_position_size_and_roll_in_clutter(random, name, size, roll):
    patch, points = scenes.subject(name)
    graph = jv.Graph.from_image(patch, points)
    picture, truth = scenes.scene(patch, points, random, size, roll, shape=SHAPE)
    found = jv.match_graph(graph, picture)
    assert np.median(misses(found, truth)) < 0.15 and found.valid.mean() > 0.9
    assert found.size == pytest.approx(size, rel=0.01) and found.roll == pytest.approx(
        roll, abs=0.5
    )
    assert found.similarity > 0.9
    assert np.median(graph.bank.similarity(graph.jets, found.upright_jets, "phase")) > 0.9


def test_nodes_follow_a_bent_object_and_stiff_springs_do_not(random):
    patch, points = scenes.subject("astronaut")
    graph = jv.Graph.from_image(patch, points, [(i, i + 1) for i in range(len(points) - 1)])
    picture, truth = scenes.scene(
        *scenes.bent(patch, points, random, 4), random, 1.1, 20, shape=SHAPE
    )
    soft, stiff = (jv.match_graph(graph, picture, stiffness=own) for own in (1, 1000))
    assert np.median(misses(soft, truth)) < 0.6 < 1.2 < np.median(misses(stiff, truth))
    np.testing.assert_array_equal(soft.edges, graph.edges)


def test_hidden_nodes_are_not_valid_and_go_with_the_others(random):
    patch, points = scenes.subject("gravel", 40)
    picture, truth = scenes.scene(patch, points, random, 1, 30, hidden=0.4, shape=SHAPE)
    found = jv.match_graph(jv.Graph.from_image(patch, points), picture)
    hidden, seen = points[:, 0] < 45, points[:, 0] > 68
    assert not found.valid[hidden].any() and found.valid[seen].all()
    assert np.median(misses(found, truth)[hidden]) < 1.5


def test_a_bunch_finds_what_none_of_its_graphs_shows(random):
    points = np.stack(np.meshgrid([25.0, 45, 95, 115], [30.0, 70, 110]), -1).reshape(-1, 2)
    looks = [255 * texture((140, 140), seed) for seed in range(3)]
    bunch = [jv.Graph.from_image(own, points) for own in looks]
    halves = np.hstack([looks[2][:, :70], looks[1][:, 70:]])
    picture, truth = scenes.scene(halves, points, random, 1.2, -100, shape=SHAPE)
    found = jv.match_graph(bunch, picture)
    assert misses(found, truth).max() < 0.5
    np.testing.assert_array_equal(found.experts, np.where(points[:, 0] < 70, 2, 1))


def test_a_grid_graph_of_a_large_colour_picture():
    toy = jv.Toy()
    view = toy.render(toy.camera(30, 20, 400), (400, 400))
    graph = jv.grid_graph(view)
    picture = np.pad(np.rot90(view), ((30, 0), (90, 5), (0, 0)))
    found = jv.match_graph(graph, picture, threads=1)
    truth = np.column_stack([90 + graph.points[:, 1], 30 + 399 - graph.points[:, 0]])
    assert graph.scale < 0.5 and np.median(misses(found, truth)) < 0.3
    own = jv.Graph.from_image(picture, found.points, scale=found.scale)
    assert np.median(found.bank.similarity(found.jets, own.jets, "phase")) > 0.95
    assert found.reconstruct().shape == found.window.shape
    again = pickle.loads(pickle.dumps(jv.match_graph(graph, picture, threads=3)))
    np.testing.assert_array_equal(found.points, again.points)


@pytest.mark.parametrize(
    "options",
    [{"backend": "numpy"}, {"orientations": 6, "sigma": 4}, {"scales": 1}, {"aspect": 1.3}],
)
def test_other_banks(random, options):
    patch, points = scenes.subject("chelsea")
    graph = jv.Graph.from_image(patch, points, bank=jv.GaborBank(**options))
    picture, truth = scenes.scene(patch, points, random, 1.03, 12, shape=(200, 220))
    found = jv.match_graph(graph, picture, sizes=(0.9, 1.1), max_roll=20)
    assert np.median(misses(found, truth)) < 0.2


def test_limits_of_size_and_roll_hold(random):
    patch, points = scenes.subject("camera")
    picture, _ = scenes.scene(patch, points, random, 1.2, 10, shape=SHAPE)
    found = jv.match_graph(jv.Graph.from_image(patch, points), picture, sizes=(1, 1), max_roll=0)
    assert (found.size, found.roll) == (1, 0)


@pytest.mark.parametrize("picture", [texture((200, 200)), np.zeros((90, 90)), np.ones((1, 1))])
@pytest.mark.parametrize("count", [1, 20])
def test_an_absent_graph_has_a_low_similarity(picture, count):
    patch, points = scenes.subject("coffee", count)
    found = jv.match_graph(jv.Graph.from_image(patch, points, []), picture)
    assert np.isfinite(found.points).all() and found.similarity < (0.5 if count > 1 else 0.95)


def test_bad_arguments_are_named():
    image, points = texture((60, 60)), [(20, 20), (40, 30)]
    graph = jv.Graph.from_image(image, points)
    for graphs, options, message in [
        ([], {}, "empty"),
        ([graph, jv.Graph.from_image(image, points[:1])], {}, "graph 1 has 1 points"),
        ([graph, jv.Graph.from_image(image, points, bank=jv.GaborBank(sigma=4))], {}, "wavelets"),
        (jv.Graph.from_image(0 * image, points), {}, "flat"),
        (image, {}, "Graph"),
        (graph, {"sizes": (2, 1)}, "sizes"),
        (graph, {"max_roll": -1}, "max_roll"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            jv.match_graph(graphs, image, **options)
    with pytest.raises(ValueError, match="edges must join nodes 0 to 1"):
        jv.Graph.from_image(image, points, [(0, 2)])
    with pytest.raises(ValueError, match="NaN"):
        jv.match_graph(graph, image * np.nan)
