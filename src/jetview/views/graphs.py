"""Graphs of single views, and their tracking through other views: the paper's steps, one by one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from jetview.arrays import ArrayLike, Float32
from jetview.geometry.camera import Camera
from jetview.graphs.graph import Graph, Lattice, checked_spacing, grid_edges, rescale, scaled_shape
from jetview.graphs.tracking import follow
from jetview.kernels import arguments as check
from jetview.kernels import similarity
from jetview.kernels.bank import GaborBank, job_bank
from jetview.kernels.threads import thread_count
from jetview.pictures.layers import (
    as_coverage,
    as_picture,
    crop_and_zoom,
    grey,
    isolate,
    object_box,
)
from jetview.views.capture import working_zoom
from jetview.views.viewset import View


def grid_graph(
    view: View | ArrayLike,
    mask: ArrayLike | None = None,
    spacing: float | None = None,
    bank: GaborBank | None = None,
    camera: Camera | None = None,
    scale: float | None = None,
) -> Graph:
    """A square grid on the object in a `View` or a picture, each vertex labelled with its jet.

    The object is found by `mask`, by alpha or by segmentation. `scale`, from the picture to working
    pixels, defaults to one that suits the object's size; `spacing` (7) is in working pixels.
    """
    layers, bank, spacing = _layers(view, mask), job_bank(bank), checked_spacing(spacing)
    if isinstance(view, View):
        camera, scale = camera or view.camera, scale or view.scale
    if scale is None:
        scale = working_zoom(float(np.diff(object_box(layers[-1]), axis=0).max()))
    working = _scaled(layers, check.number_within(scale, "scale", 1e-4, 8))
    points = Lattice(working.shape[1:], spacing).on(working[-1])
    jets = bank.jets(grey(working), points, "constant")
    shape = (layers.shape[1], layers.shape[2])
    return Graph(
        rescale(points, 1 / scale),
        jets,
        shape,
        bank,
        scale,
        spacing,
        camera,
        grid_edges(points, spacing),
    )


def track_graph(
    graph: Graph,
    views: Iterable[View | ArrayLike],
    threshold: float = 0.0,
    threads: int | None = None,
) -> list[Graph]:
    """The graph in each of the views that follow its own, which may be `View`s or pictures.

    The list ends early, at the last good view, when the mean magnitude similarity to `graph` falls
    below `threshold` or every vertex is lost.
    """
    threshold = check.number_within(threshold, "threshold", 0, 1)
    cameras: list[Camera | None] = []

    def frames() -> Iterable[Float32]:
        for number, view in enumerate(views):
            layers = _layers(view, None)
            if layers.shape[1:] != graph.shape:
                raise ValueError(
                    f"view {number} has shape {layers.shape[1:]}, but the graph's is {graph.shape}"
                )
            cameras.append(view.camera if isinstance(view, View) else None)
            yield grey(_scaled(layers, graph.scale))

    tracked = []
    start = (graph.working_points, graph.jets, graph.valid)
    for step in follow(frames(), *start, graph.bank, "constant", thread_count(threads)):
        if not step.valid.any() or similarity.magnitude(graph.jets, step.jets).mean() < threshold:
            break
        points = rescale(step.points, 1 / graph.scale)
        tracked.append(
            replace(
                graph,
                points=points,
                jets=step.jets,
                camera=cameras[-1],
                valid=step.valid,
                confidence=step.confidence,
            )
        )
    return tracked


def _layers(view: View | ArrayLike, mask: ArrayLike | None) -> Float32:
    if isinstance(view, View) and mask is None:
        return view.layers
    picture = as_picture(view.image if isinstance(view, View) else view)
    return isolate(picture, "image", None if mask is None else as_coverage(mask))


def _scaled(layers: Float32, scale: float) -> Float32:
    return crop_and_zoom(layers, np.zeros(2), scale, scaled_shape(layers.shape[1:], scale))
