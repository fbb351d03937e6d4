"""The experiment's E when cells are tracked by `Tracker` instead of by jets, on one thread.

    python bench/quality_cell_tracking.py HEMISPHERE...

Each hemisphere has 100 x 25 views. `Tracker` starts from the jets' positions as guesses, and a vertex
that it loses keeps them. Prints one JSON object per hemisphere.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from quality_models import report

import jetview as jv
from jetview.pictures.layers import grey

RIGHT, UP = 12, 8  # steps in a cell


def retracked(start, origin, path, by_jets):
    """The last graph, the share of vertices that were kept, and the seconds."""
    pictures = [grey(view.layers) for view in (origin, *path)]
    started = time.perf_counter()
    tracker = jv.Tracker(pictures[0], start.points, threads=1)
    for picture, graph in zip(pictures[1:], by_jets, strict=True):
        tracks = tracker.update(picture, graph.points)
    seconds = time.perf_counter() - started
    points = np.where(tracks.valid[:, None], tracks.points, by_jets[-1].points)
    jets = start.bank.jets(pictures[-1], points, "constant")
    return replace(by_jets[-1], points=points, jets=jets), tracks.valid.mean(), seconds


def cell(views, pan, tilt):
    def at(right, up):
        return views[views.nearest(3.6 * (pan + right), 3.6 * (tilt + up))]

    start = jv.grid_graph(at(0, 0), scale=1)
    paths = [at(i + 1, 0) for i in range(RIGHT)], [at(0, i + 1) for i in range(UP)]
    by_jets = [jv.track_graph(start, path, threads=1) for path in paths]
    ends, kept, seconds = zip(
        *(retracked(start, at(0, 0), *own) for own in zip(paths, by_jets, strict=True)), strict=True
    )
    novels = [at(right, up) for right in range(0, RIGHT + 1, 2) for up in range(0, UP + 1, 2)]
    truths = np.array([jv.grid_graph(novel, scale=1).reconstruct() for novel in novels])

    def mean_error(right, upper):
        graphs = (jv.interpolate([start, right, upper], novel.camera) for novel in novels)
        return jv.relative_error(truths, np.array([graph.reconstruct() for graph in graphs])).mean()

    return (
        mean_error(*(own[-1] for own in by_jets)),
        mean_error(*ends),
        np.mean(kept),
        1000 * sum(seconds),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hemispheres", type=Path, nargs="+")
    for folder in parser.parse_args().hemispheres:
        views = jv.load_views(folder)
        means = np.mean(
            [cell(views, pan, tilt) for pan in range(0, 100, 10) for tilt in (2, 8, 14)], 0
        )
        names = "E by jets", "E by Tracker", "kept", "Tracker's ms per cell"
        report(folder.name, dict(zip(names, means, strict=True)))
