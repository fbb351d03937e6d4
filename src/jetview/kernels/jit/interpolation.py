"""Per-vertex interpolation of positions and jets; `Backend` gives the shapes."""

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.kernels.jit.compile import kernel, reads, writes


@kernel(*[reads("float64", 3)] * 2, reads("float64", 2), writes("float64", 3))
def positions(points: Float64, cameras: Float64, weights: Float64, out: Float64) -> None:
    """`cameras` and `out` have the samples first, then the novel views."""
    samples = len(points)
    for v in range(points.shape[1]):
        # The least-squares intersection of the vertex's rays; nearest the origin if they are parallel.
        xx = xy = xz = yy = yz = zz = fx = fy = fz = 0.0
        for ray in range(2 * samples):
            s, axis = ray >> 1, ray & 1
            seen = points[s, v, axis]
            a = cameras[s, axis, 0] - seen * cameras[s, 2, 0]
            b = cameras[s, axis, 1] - seen * cameras[s, 2, 1]
            c = cameras[s, axis, 2] - seen * cameras[s, 2, 2]
            d = seen * cameras[s, 2, 3] - cameras[s, axis, 3]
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

        for g in range(len(cameras)):
            depth = cameras[g, 2, 0] * x + cameras[g, 2, 1] * y + cameras[g, 2, 2] * z
            nearness = 1 / max(
                depth + cameras[g, 2, 3], 0.1
            )  # a lost vertex may be behind the lens
            for axis in range(2):
                place = cameras[g, axis, 0] * x + cameras[g, axis, 1] * y + cameras[g, axis, 2] * z
                place = (place + cameras[g, axis, 3]) * nearness
                for s in range(samples if g >= samples else 0):
                    place += weights[g - samples, s] * (points[s, v, axis] - out[s, v, axis])
                out[g, v, axis] = place


@kernel(reads("float32", 2), reads("float64", 2), writes("float32", 2))
def blend(jets: Float32, weights: Float64, out: Float32) -> None:
    for g in range(len(weights)):
        for s in range(len(jets)):
            weight = np.float32(weights[g, s])
            for i in range(jets.shape[1]):
                out[g, i] = weight * jets[s, i] + (out[g, i] if s else np.float32(0))
