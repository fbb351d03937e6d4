"""Per-vertex interpolation of positions and jets; `Backend` gives the shapes."""

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.kernels.jit.compile import helper, kernel, reads, writes


@helper
def _triangulate(points: Float64, cameras: Float64, vertex: int) -> tuple[float, float, float]:
    """The least-squares intersection of a vertex's rays; nearest the origin if they are parallel."""
    xx = xy = xz = yy = yz = zz = fx = fy = fz = 0.0
    for s in range(len(cameras)):
        for axis in range(2):
            seen = points[s, vertex, axis]
            a = cameras[s, axis, 0] - seen * cameras[s, 2, 0]
            b = cameras[s, axis, 1] - seen * cameras[s, 2, 1]
            c = cameras[s, axis, 2] - seen * cameras[s, 2, 2]
            d = seen * cameras[s, 2, 3] - cameras[s, axis, 3]
            xx, xy, xz, yy, yz, zz = (
                xx + a * a,
                xy + a * b,
                xz + a * c,
                yy + b * b,
                yz + b * c,
                zz + c * c,
            )
            fx, fy, fz = fx + a * d, fy + b * d, fz + c * d
    ridge = 1e-12 * (xx + yy + zz)
    xx, yy, zz = xx + ridge, yy + ridge, zz + ridge
    y_from_x, z_from_x = xy / xx, xz / xx
    yy, yz, zz = yy - y_from_x * xy, yz - y_from_x * xz, zz - z_from_x * xz
    fy, fz = fy - y_from_x * fx, fz - z_from_x * fx
    z = (fz - yz / yy * fy) / (zz - yz / yy * yz)
    y = (fy - yz * z) / yy
    return (fx - xy * y - xz * z) / xx, y, z


@helper
def _project(cameras: Float64, index: int, world: Float64, image: Float64) -> None:
    (a, b, c, d), (e, f, g, h), (p, q, r, s) = (
        (cameras[index, 0, 0], cameras[index, 0, 1], cameras[index, 0, 2], cameras[index, 0, 3]),
        (cameras[index, 1, 0], cameras[index, 1, 1], cameras[index, 1, 2], cameras[index, 1, 3]),
        (cameras[index, 2, 0], cameras[index, 2, 1], cameras[index, 2, 2], cameras[index, 2, 3]),
    )
    for v in range(world.shape[1]):
        x, y, z = world[0, v], world[1, v], world[2, v]
        nearness = 1 / max(p * x + q * y + r * z + s, 0.1)  # a lost vertex may be behind the lens
        image[v, 0] = (a * x + b * y + c * z + d) * nearness
        image[v, 1] = (e * x + f * y + g * z + h) * nearness


@kernel(*[reads("float64", 3)] * 3, reads("float64", 2), writes("float64", 3))
def positions(
    points: Float64, samples: Float64, novels: Float64, weights: Float64, out: Float64
) -> None:
    count = points.shape[1]
    world, misses = np.empty((3, count)), np.empty(points.shape)
    for v in range(count):
        world[0, v], world[1, v], world[2, v] = _triangulate(points, samples, v)
    for s in range(len(samples)):
        _project(samples, s, world, misses[s])
    seen, predicted = points.reshape(len(points), 2 * count), misses.reshape(len(points), 2 * count)
    for g in range(len(novels)):
        _project(novels, g, world, out[g])
        flat = out[g].reshape(2 * count)
        for s in range(len(samples)):
            weight = weights[g, s]
            for i in range(2 * count):
                flat[i] += weight * (seen[s, i] - predicted[s, i])


@kernel(reads("float32", 2), reads("float64", 2), writes("float32", 2))
def blend(jets: Float32, weights: Float64, out: Float32) -> None:
    """Three samples a pass, in blocks that stay in cache while every novel view is made."""
    last = len(jets) - 1
    for start in range(0, jets.shape[1], 2048):
        part = slice(start, start + 2048)
        for s in range(0, last + 1, 3):
            a, b, c = jets[s, part], jets[min(s + 1, last), part], jets[min(s + 2, last), part]
            for g in range(len(weights)):
                u = np.float32(weights[g, s])
                v = np.float32(weights[g, s + 1] if s + 1 <= last else 0)
                w = np.float32(weights[g, s + 2] if s + 2 <= last else 0)
                row = out[g, part]
                if s == 0:
                    for i in range(len(row)):
                        row[i] = u * a[i] + v * b[i] + w * c[i]
                else:
                    for i in range(len(row)):
                        row[i] += u * a[i] + v * b[i] + w * c[i]
