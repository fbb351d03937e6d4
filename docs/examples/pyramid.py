"""Redraws figures 1 and 3 of Basri and Ullman's "Linear Operator for Object Recognition"."""

import argparse
from itertools import combinations, product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import jetview as jv

NOISE = 0.5  # pixels, assumed when deciding

# An operator compares equally many points, so the pyramid has eight, as the cube has: its base,
# its apex, and the middles of three sloping edges.
BASE = np.array([[-40, -40, -30], [40, -40, -30], [40, 40, -30], [-40, 40, -30]])
APEX = np.array([0, 0, 50])
PYRAMID = np.vstack([BASE, APEX, (BASE[:3] + APEX) / 2])
PYRAMID_EDGES = [
    (0, 1),
    (1, 2),
    (2, 3),
    (3, 0),
    (0, 5),
    (1, 6),
    (2, 7),
    *((i, 4) for i in (3, 5, 6, 7)),
]
CUBE = np.array(list(product((-32, 32), repeat=3)))
CUBE_EDGES = [(i, j) for i, j in combinations(range(8), 2) if (CUBE[i] != CUBE[j]).sum() == 1]


def view(shape, pan, tilt, roll=0):
    return shape @ jv.Camera.from_angles(pan, tilt, (128, 128), roll).rotation[:2].T


def draw(axes, points, edges, title, colour="black"):
    for edge in edges:
        axes.plot(*points[list(edge)].T, "o-", color=colour, linewidth=1.2, markersize=3)
    axes.set(xlim=(-80, 80), ylim=(80, -80), aspect="equal")
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def draw_combinations(figure, operator, model_views):
    figure.suptitle("Figure 1: three model views, and two of their linear combinations")
    top, bottom = figure.subfigures(2)
    for number, (axes, points) in enumerate(zip(top.subplots(1, 3), model_views, strict=True)):
        draw(axes, points, PYRAMID_EDGES, f"model view {number + 1}")
    for axes, pose in zip(bottom.subplots(1, 2), [(80, 25, 15), (-30, -15, -20)], strict=True):
        factors, offset = operator.coefficients(view(PYRAMID, *pose))
        combined = np.einsum("avc,vnc->na", factors, model_views) + offset
        draw(axes, combined, PYRAMID_EDGES, f"pan {pose[0]}, tilt {pose[1]}", "tab:blue")


def draw_recall(figure, operator):
    figure.suptitle("Figure 3: the operator whose q is model view 1")
    inputs = [("pyramid", PYRAMID, PYRAMID_EDGES), ("cube", CUBE, CUBE_EDGES)]
    for (left, right), (name, shape, edges) in zip(figure.subplots(2, 2), inputs, strict=True):
        points = view(shape, 55, 25, 20)
        accepted = operator.accepts(points, NOISE)
        verdict = (
            f"{'accepted' if accepted else 'rejected'}, residual {operator.residual(points):.2f}"
        )
        draw(left, points, edges, f"input: a {name}")
        colour = "tab:green" if accepted else "tab:red"
        draw(right, operator.recall(points), PYRAMID_EDGES, f"output: {verdict}", colour)
        print(f"{name}: {verdict}")


def main(output):
    model_views = np.array([view(PYRAMID, *pose) for pose in [(20, 15), (55, 10), (35, 40)]])
    operator = jv.RecognitionOperator(model_views, q=model_views[0])
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=(3, 2.3))
    draw_combinations(left, operator, model_views)
    draw_recall(right, operator)
    figure.savefig(output, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the picture to write, such as pyramid.png")
    main(parser.parse_args().output)
