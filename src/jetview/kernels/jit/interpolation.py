"""Per-vertex interpolation of positions and jets."""

from typing import Any

import numpy as np
from numba import types

from jetview.arrays import Float32, Float64
from jetview.kernels.jit import lanes
from jetview.kernels.jit.compile import DOUBLES, FLOATS, SIZE, kernel
from jetview.kernels.jit.lanes import LANES


@kernel(types.CPointer(DOUBLES), DOUBLES, DOUBLES, *[SIZE] * 3, DOUBLES)
def positions(
    points: Any,
    cameras: Float64,
    weights: Float64,
    samples: int,
    novels: int,
    vertices: int,
    placed: Float64,
) -> None:
    """Each sample has its own `points`. The 3 x 4 `cameras` and `placed` have the samples, then the
    novel views. A sample whose camera is 0 has no say."""
    for v in range(vertices):
        # The least-squares intersection of the vertex's rays; nearest the origin if they are parallel.
        xx = xy = xz = yy = yz = zz = fx = fy = fz = 0.0
        for ray in range(2 * samples):
            s, axis = ray >> 1, ray & 1
            seen, row, last = points[s][2 * v + axis], 12 * s + 4 * axis, 12 * s + 8
            a = cameras[row] - seen * cameras[last]
            b = cameras[row + 1] - seen * cameras[last + 1]
            c = cameras[row + 2] - seen * cameras[last + 2]
            d = seen * cameras[last + 3] - cameras[row + 3]
            xx, xy, xz = xx + a * a, xy + a * b, xz + a * c
            yy, yz, zz = yy + b * b, yz + b * c, zz + c * c
            fx, fy, fz = fx + a * d, fy + b * d, fz + c * d
        ridge = 1e-12 * (xx + yy + zz)
        xx += ridge
        y_from_x, z_from_x = xy / xx, xz / xx
        yy, yz, zz = yy + ridge - y_from_x * xy, yz - y_from_x * xz, zz + ridge - z_from_x * xz
        fy, fz = fy - y_from_x * fx, fz - z_from_x * fx
        z = (fz - yz / yy * fy) / (zz - yz / yy * yz)
        y = (fy - yz * z) / yy
        x = (fx - xy * y - xz * z) / xx

        for g in range(samples + novels):
            last = 12 * g + 8
            depth = cameras[last] * x + cameras[last + 1] * y + cameras[last + 2] * z
            # A lost vertex may be behind the lens.
            nearness = 1 / max(depth + cameras[last + 3], 0.1)
            for axis in range(2):
                row, at = 12 * g + 4 * axis, 2 * v + axis
                place = cameras[row] * x + cameras[row + 1] * y + cameras[row + 2] * z
                place, s = (place + cameras[row + 3]) * nearness, 0
                while s < samples <= g:
                    residual = points[s][at] - placed[2 * vertices * s + at]
                    place, s = place + weights[(g - samples) * samples + s] * residual, s + 1
                placed[2 * vertices * g + at] = place


@kernel(types.CPointer(FLOATS), DOUBLES, SIZE, SIZE, FLOATS)
def blend(jets: Any, weights: Float64, samples: int, floats: int, out: Float32) -> None:
    """The weighted sum of each sample's `jets`."""
    i = 0
    while i + 2 * LANES <= floats:
        first = second = lanes.splat(0)
        s = 0
        while s < samples:
            weight = lanes.splat(weights[s])
            first = lanes.add_product(first, weight, lanes.load(jets[s], i))
            second = lanes.add_product(second, weight, lanes.load(jets[s], i + LANES))
            s += 1
        lanes.store(out, i, first)
        lanes.store(out, i + LANES, second)
        i += 2 * LANES
    for rest in range(i, floats):
        total = np.float32(0)
        for s in range(samples):
            total += np.float32(weights[s]) * jets[s][rest]
        out[rest] = total
