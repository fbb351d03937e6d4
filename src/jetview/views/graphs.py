"""Graphs of single views, and their tracking through other views: the paper's steps, one by one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee

import numpy as np

from jetview import arguments as check
from jetview.arrays import Array, ArrayLike, Float32
from jetview.capture.capture import working_zoom
from jetview.errors import InputError
from jetview.geometry.camera import Camera
from jetview.geometry.window import Window
from jetview.graphs.following import follow
from jetview.graphs.graph import Graph, Lattice, checked_spacing, grid_edges
from jetview.graphs.vertex_tracker import VertexTracker
from jetview.kernels import similarity
from jetview.kernels.bank import GaborBank, job_bank
from jetview.kernels.responses import Responses
from jetview.pictures.layers import as_picture, grey, isolate, object_box, unpack
from jetview.pictures.masks import as_coverage
from jetview.pictures.resampling import cut, warp
from jetview.threads import thread_count
from jetview.views.viewset import View

_SAME_OUTLINE = 0.85  # intersection over union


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
    bank, spacing = job_bank(bank), checked_spacing(spacing)
    layers = _object(view) if mask is None else isolate(_picture(view), "image", as_coverage(mask))
    if isinstance(view, View):
        camera, scale = camera or view.camera, scale or view.scale
    if scale is None:
        scale = working_zoom(float(np.diff(object_box(layers[-1]), axis=0).max()))
    shape = (layers.shape[1], layers.shape[2])
    window = Window.whole(shape, check.number_within(scale, "scale", 1e-4, 8))
    working = cut(layers, window)
    points = Lattice(window.shape, spacing).on(working[-1])
    jets, edges = bank.jets(grey(working), points, "constant"), grid_edges(points, spacing)
    graph = Graph(window.to_picture(points), jets, shape, bank, scale, spacing, camera, edges)
    if mask is None or _outlines_the_object(layers[-1], view):
        return graph
    whole = grey(cut(unpack(_picture(view)), window))
    return replace(graph, masked_from=np.stack([whole, working[-1]]))


def track_graph(
    graph: Graph,
    views: Iterable[View | ArrayLike],
    threshold: float = 0.0,
    threads: int | None = None,
) -> list[Graph]:
    """The graph in each of the views that follow its own, which may be `View`s or pictures.

    The list ends early, at the last good view, when the mean magnitude similarity to `graph` falls
    below `threshold` or every vertex is lost. A mask that is not simply the object's outline moves
    along with the graph.
    """
    threshold, threads = check.number_within(threshold, "threshold", 0, 1), thread_count(threads)
    masked_from = graph.masked_from
    given, to_track = tee(_working_pictures(graph, views))
    tracker = VertexTracker(graph.working_points, graph.jets, graph.valid)
    if masked_from is not None:
        tracker.jets = graph.bank.jets(masked_from[0], tracker.points, "constant", threads)
    frames = (Responses(graph.bank, image, "constant", threads) for image, _ in to_track)
    tracked = []
    for confidence, (image, camera) in zip(follow(tracker, frames, threads), given, strict=True):
        if not tracker.valid.any():
            break
        jets, source = tracker.jets, None
        if masked_from is not None:
            source = np.stack([image, _carried(masked_from[1], tracker)])
            jets = graph.bank.jets(source.prod(0), tracker.points, "constant", threads)
        if similarity.magnitude(graph.jets, jets).mean() < threshold:
            break
        tracked.append(
            replace(
                graph,
                points=graph.window.to_picture(tracker.points),
                jets=jets,
                camera=camera,
                valid=tracker.valid,
                confidence=confidence,
                masked_from=source,
            )
        )
    return tracked


def _working_pictures(
    graph: Graph, views: Iterable[View | ArrayLike]
) -> Iterator[tuple[Float32, Camera | None]]:
    for number, view in enumerate(views):
        layers = _object(view) if graph.masked_from is None else unpack(_picture(view))
        if layers.shape[1:] != graph.shape:
            raise ValueError(
                f"view {number} has shape {layers.shape[1:]}, but the graph's is {graph.shape}"
            )
        yield grey(cut(layers, graph.window)), view.camera if isinstance(view, View) else None


def _carried(mask: Float32, tracker: VertexTracker) -> Float32:
    """By the affine map that best takes the valid vertices back to where they started."""
    here, back = tracker.points[tracker.valid], (tracker.origins - tracker.points)[tracker.valid]
    linear = np.linalg.lstsq(here - here.mean(0), back - back.mean(0), rcond=1e-3)[0].T
    inverse = np.column_stack([np.eye(2) + linear, back.mean(0) - linear @ here.mean(0)])
    carried: Float32 = warp(mask[None], inverse, mask.shape)[0]
    return carried


def _outlines_the_object(coverage: Float32, view: View | ArrayLike) -> bool:
    try:
        found = _object(view)[-1]
    except InputError:
        return False
    return bool(
        np.minimum(found, coverage).sum() > _SAME_OUTLINE * np.maximum(found, coverage).sum()
    )


def _picture(view: View | ArrayLike) -> Array:
    return as_picture(view.image if isinstance(view, View) else view)


def _object(view: View | ArrayLike) -> Float32:
    return view.layers if isinstance(view, View) else isolate(_picture(view), "image")
