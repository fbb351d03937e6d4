"""The paper's figure 4, step by step, against the toy's true geometry."""

import numpy as np
import pytest
from pictures import texture

import jetview as jv

TOY = jv.Toy(3)


@pytest.mark.parametrize("size", [128, 500])
def test_figure_4(size):
    views = TOY.views(size=size)
    start = jv.grid_graph(views[802])
    right = jv.track_graph(start, views[803:811])[-1]
    upper = jv.track_graph(start, views[902:1402:100])[-1]
    novel = views[1006]
    graph, truth = jv.interpolate([start, right, upper], novel.camera), jv.grid_graph(novel)
    errors = [jv.relative_error(truth.reconstruct(), g.reconstruct()) for g in (graph, start)]
    assert errors[0] < 0.75 * errors[1]

    x, y = np.rint(start.points).astype(int).T
    world = start.camera.unproject(start.points, TOY.heights(start.camera, views.shape)[y, x])
    miss = np.linalg.norm(graph.points - novel.camera.project(world), axis=1) * graph.scale
    assert np.nanmedian(miss[graph.valid]) < 1.2
    assert max(truth.reconstruct().shape) <= 160 and len(start.edges) > len(start)


def test_tracking_stops_at_the_threshold():
    views = TOY.views(tilts=1)
    start = jv.grid_graph(views[0])
    loose, strict = (jv.track_graph(start, views[1:13], threshold) for threshold in (0, 0.9))
    similarity = [start.bank.similarity(start.jets, graph.jets).mean() for graph in loose]
    assert len(loose) == 12 and len(strict) == np.argmax(np.array(similarity) < 0.9) > 0


def test_the_backdrop_has_no_say_in_the_jets():
    picture = TOY.render(TOY.camera(30, 20), (128, 128), alpha=True)
    mask = picture[..., 3] == 255
    a, b = (
        jv.grid_graph(np.where(mask[..., None], picture[..., :3], level), mask)
        for level in np.uint8([0, 200])
    )
    np.testing.assert_array_equal(a.jets, b.jets)


def test_a_graph_under_a_mask_follows_plain_pictures():
    image, mask = texture((128, 150)), np.hypot(*np.mgrid[-60:68, -70:80]) < 30
    start = jv.grid_graph(image, mask)
    same, moved = jv.track_graph(start, [image, np.roll(image, (2, 3), (0, 1))], threshold=0.95)
    np.testing.assert_allclose(same.points, start.points, atol=0.01)
    np.testing.assert_allclose(moved.points, start.points + np.array([3, 2]), atol=0.02)
    assert moved.valid.all() and start.bank.similarity(start.jets, moved.jets, "phase").min() > 0.99
    np.testing.assert_allclose(jv.track_graph(moved, [image])[0].points, start.points, atol=0.03)
