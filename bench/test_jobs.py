"""The operations above the kernels, on the procedural toy."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
import view_peers

import jetview as jv
from jetview.graphs.interpolation import sample_weights

BACKENDS = {"jetview": "native", "NumPy backend": "numpy"}
TOY, POSE = jv.Toy(7), (101.3, 31.9)


def picture(pan, tilt, side=128, alpha=False):
    return TOY.render(TOY.camera(pan, tilt, side), (side, side), alpha)


@cache
def views(pans, tilts, side=128):
    drawn = TOY.views(pans, tilts, side)
    return jv.load_views(
        [frame.read(1)[0] for frame in drawn.capture.frames], cameras=drawn.cameras
    )


@cache
def model(side):
    return jv.build_model(views(24, 6, side))


def rms(a, b):
    return np.sqrt(np.mean((a / 255 - b / 255) ** 2))


@pytest.mark.parametrize("side", [128, 1024])
def test_segment(measure, side):
    truth = picture(*POSE, side, alpha=True)[..., 3] / 255
    measure(
        f"segment, {side} x {side}",
        "jetview",
        partial(jv.segment, picture(*POSE, side)),
        lambda mask: np.abs(mask - truth).mean(),
    )


@pytest.mark.parametrize("who", BACKENDS)
def test_interpolate(measure, who):
    """The error is E, as in the next."""
    grid, bank = TOY.views(), jv.GaborBank(backend=BACKENDS[who])
    start = jv.grid_graph(grid[802])
    graphs = [
        start,
        jv.track_graph(start, grid[803:811])[-1],
        jv.track_graph(start, grid[902:1402:100])[-1],
    ]
    call = partial(
        jv.interpolate, [replace(graph, bank=bank) for graph in graphs], grid.cameras[1006]
    )
    truth = jv.grid_graph(grid[1006]).reconstruct()
    measure(
        "interpolate a graph",
        who,
        call,
        lambda graph: jv.relative_error(truth, graph.reconstruct()),
    )


@pytest.mark.parametrize("who", BACKENDS)
def test_evaluate(measure, who):
    call = partial(
        jv.evaluate,
        views(100, 1),
        threads=1,
        bank=jv.GaborBank(tolerance=1e-3, backend=BACKENDS[who]),
    )
    measure("evaluate a ring of 100 views", who, call, lambda report: report.mean)


def test_fit_ring(measure):
    """The error is the elevation's, in degrees."""
    pictures = [picture(pan, 25) for pan in range(0, 360, 5)]
    measure(
        "fit a ring of 72 views",
        "jetview",
        lambda: jv.load_views(pictures).tilt[0],
        lambda tilt: abs(tilt - 25),
    )


def test_build_model(measure):
    call = partial(jv.build_model, views(24, 6), threads=1)
    measure(
        "build a model from 144 views",
        "jetview",
        call,
        lambda built: rms(built.render(*POSE), picture(*POSE)),
    )


@pytest.mark.parametrize("who", ["jetview", "flow warp"])
@pytest.mark.parametrize("side", [128, 1024])
def test_render(measure, side, who):
    """The flow warp has its three samples at hand, and computes the flow between them."""
    call = partial(model(side).render, *POSE, threads=1)
    if who == "flow warp":
        towards, novel = TOY.camera(*model(side).samples.T).towards, TOY.camera(*POSE).towards
        nearest = np.argsort(-towards @ novel)[:3]
        samples = [picture(*pose, side) for pose in model(side).samples[nearest]]
        call = partial(
            view_peers.flow_warp, samples, sample_weights(towards[nearest], novel[None])[0]
        )
    measure(f"render, {side} x {side}", who, call, partial(rms, picture(*POSE, side)))


@cache
def studio_spin():
    """36 frames of 1600 x 900 before a noisy, shaded wall; and the view halfway between two of them."""
    random, shape = np.random.default_rng(0), (900, 1600)
    wall = np.linspace(170, 240, shape[0])[:, None, None]

    def frame(pan):
        camera = TOY.camera(pan, 15, shape[0]).resampled(1, [-350, 0])
        rgba = TOY.render(camera, shape, alpha=True)
        mixed = wall + (rgba[..., :3] - wall) * (rgba[..., 3:] / 255)
        return np.uint8((mixed + random.normal(0, 1.5, mixed.shape)).clip(0, 255))

    return [frame(pan) for pan in range(0, 360, 10)], frame(45)


def test_build_large_ring(measure):
    frames, truth = studio_spin()
    measure(
        "build a model from 36 frames of 1600 x 900",
        "jetview",
        lambda: jv.build_model(jv.load_views(frames), threads=1),
        lambda built: rms(built.render(45), truth),
    )


@pytest.mark.parametrize("who", ["jetview", "flow warp"])
def test_render_large_ring(measure, who):
    frames, truth = studio_spin()
    call = partial(view_peers.flow_warp, frames[4:6], [0.5, 0.5])
    if who == "jetview":
        call = partial(jv.build_model(jv.load_views(frames)).render, 45, threads=1)
    measure("render a ring, 1600 x 900", who, call, partial(rms, truth))


def test_load_model(measure, tmp_path):
    model(128).save(tmp_path / "toy.jv")
    call = partial(jv.load_model, tmp_path / "toy.jv")
    measure(
        "load a model",
        "jetview",
        call,
        lambda loaded: rms(loaded.render(*POSE), model(128).render(*POSE)),
    )


def test_model_graph(measure):
    """The error is E."""
    truth = jv.grid_graph(picture(*POSE)).reconstruct()
    measure(
        "a model's graph",
        "jetview",
        partial(model(128).graph, *POSE),
        lambda g: jv.relative_error(truth, g.reconstruct()),
    )


def test_correspond(measure):
    """The error is the median, in pixels."""
    source, target = TOY.camera(20, 15), TOY.camera(63.2, 15)
    heights = TOY.heights(source, (128, 128))
    points = np.argwhere(np.isfinite(heights))[:, ::-1]
    truth = target.project(source.unproject(points, heights[np.isfinite(heights)]))
    call = partial(model(128).correspond, points, source, target)
    measure(
        "correspond a whole view",
        "jetview",
        call,
        lambda found: np.nanmedian(np.hypot(*(found.points - truth).T)),
    )


def test_recognize(measure):
    """The error is the pan's, in degrees."""
    call = partial(jv.Gallery({"toy": model(128)}).recognize, picture(*POSE))
    measure("recognise a picture", "jetview", call, lambda match: abs(match.pan - POSE[0]))


def test_operator(measure):
    """The error is the residual of true views."""
    shape = np.random.default_rng(0).uniform(-50, 50, (150, 3))
    operator = jv.RecognitionOperator(TOY.camera([0, 30, 10], [0, 10, 40]).project(shape))
    queries = TOY.camera(np.arange(1000), 20).project(shape)
    measure("1000 operator residuals", "jetview", partial(operator.residual, queries), np.max)
