"""Graphs of novel views as linear combinations of sample graphs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jetview import arguments as check
from jetview.arrays import Float64
from jetview.geometry.camera import Camera, angle_between, is_one_camera
from jetview.graphs.graph import Graph

METHODS = ("least_squares", "paper")


def sample_weights(samples: Float64, novels: Float64) -> Float64:
    """(..., S, 3) and (..., G, 3) viewing directions -> (..., G, S): inverse angular distance."""
    distance = angle_between(novels[..., :, None, :], samples[..., None, :, :])
    at_sample = distance < 1e-7
    weights = np.where(at_sample.any(-1, keepdims=True), at_sample, 1 / np.maximum(distance, 1e-7))
    normalised: Float64 = weights / weights.sum(-1, keepdims=True)
    return normalised


def paper_positions(points: Float64, samples: Camera, novels: Camera) -> Float64:
    """Equations 1 and 2: (S, N, 2) of the start, right and upper view -> (G, N, 2).

    A novel view's rows are NaN where the equations are singular.
    """
    centred = (points - samples.centre[:, None]) / samples.scale[:, None]
    coordinates = []
    for axis, used in ((0, 2), (1, len(points))):
        known, wanted = samples.rotation[:used, axis], novels.rotation[:, axis]
        coefficients = wanted @ np.linalg.pinv(known, rcond=1e-6)
        coefficients[np.abs(coefficients @ known - wanted).max(1) > 1e-6] = np.nan
        coordinates.append(coefficients @ centred[:used, :, axis])
    positions: Float64 = np.stack(coordinates, -1) * novels.scale[:, None] + novels.centre[:, None]
    return positions


def interpolate(graphs: Sequence[Graph], camera: Camera, method: str = "least_squares") -> Graph:
    """The graph that `camera` would see, from graphs with the same vertices in other views.

    Jets are weighted by inverse angular distance. With `least_squares`, each vertex is the
    intersection of its rays, projected, plus the samples' weighted residuals. `paper` uses
    equations 1 and 2 of Peters and von der Malsburg, on the start, right and upper graph in that
    order.
    """
    check.one_of(method, "method", METHODS)
    if len(graphs) < 2 or (method == "paper" and len(graphs) > 3):
        raise ValueError(f"interpolation takes two or three graphs, got {len(graphs)}")
    first = graphs[0]
    if any((len(g), g.bank, g.scale) != (len(first), first.bank, first.scale) for g in graphs):
        raise ValueError("graphs must have the same vertices, bank and scale; track them from one")
    cameras = [graph.camera for graph in graphs if graph.camera is not None]
    if len(cameras) < len(graphs):
        raise ValueError("every graph needs its camera; make them from views, or pass camera=")
    if not is_one_camera(camera):
        raise TypeError("camera must be one Camera, such as views.cameras[i]")
    samples, novel, kernels = Camera.stack(cameras), Camera.stack([camera]), first.bank.kernels
    points = np.stack([check.as_point_rows(graph.points) for graph in graphs])
    jets = np.stack([check.as_jets(graph.jets, first.bank.channels, "jets") for graph in graphs])
    weights = sample_weights(samples.towards, novel.towards)
    if method == "paper":
        positions = paper_positions(points, samples, novel)
        if np.isnan(positions).any():
            raise ValueError(
                "the paper's equations are singular for these poses (a start view on the equator or "
                "at the pole, pans 180 degrees apart, roll, or no upper view); use least_squares"
            )
    else:
        positions = kernels.positions(points, samples.projection, novel.projection, weights)
    tracked = [graph.valid for graph in graphs if graph.valid is not None]
    valid = np.logical_and.reduce(tracked) if tracked else None
    blended = kernels.blend(jets, weights)[0]
    return replace(
        first,
        points=positions[0],
        jets=blended,
        camera=camera,
        valid=valid,
        confidence=None,
        masked_from=None,
    )
