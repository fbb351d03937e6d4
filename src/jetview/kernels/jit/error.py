"""The relative error E of Peters and von der Malsburg, minimised over whole-pixel shifts.

    E = mean |a - b| / (highest - lowest value of both), over the pixels where not both are 0

The pictures are `Canvases`, read in strips a vector wide and only where there is something. The shift
(y, x) pairs a[i + x] with b[i + y * stride]. sum |a - b| = 2 sum max(a, b) - sum (a + b) ranks the shifts
cheaply; only those that rounding or their number of pixels could put first are evaluated in full.
"""

import numpy as np

from jetview.arrays import Float32, Float64, Indices
from jetview.kernels.jit import lanes as v
from jetview.kernels.jit.compile import kernel, number, reads, writes
from jetview.kernels.jit.lanes import LANES

_ROUNDING = 3e-7  # of a float32 sum, relative, for each root of its number of terms
_CANVASES, _INDICES = reads("float32", 3), reads("intp", 1)


@kernel(
    *[_CANVASES, _INDICES] * 2,
    *[number("intp")] * 2,
    writes("intp", 2),
    *[writes("float64", 1)] * 2,
)
def errors(
    truths: Float32,
    truth_index: Indices,
    images: Float32,
    image_index: Indices,
    area: int,
    max_shift: int,
    spans: Indices,
    sums: Float64,
    out: Float64,
) -> None:
    """`spans` has room for each strip's first and end offset, and `sums` for the shifts in squares of 5."""
    _, rows, stride = images.shape
    strips, side, zero, one = stride // LANES, 2 * max_shift + 1, v.splat(0), v.splat(1)
    reach, pitch = max_shift * stride, side + 4
    for g in range(len(out)):
        a, b = truth_index[g] * rows * stride, image_index[g] * rows * stride
        ahead = truth_index[min(g + 1, len(out) - 1)] * rows * stride  # it is rarely in cache
        # What all shifts share: the range, sum (a + b), and how many pixels a step can add to a's.
        high = negative_low = v.splat(-np.inf)
        both = used = ends = bottoms = zero
        terms = 0
        for s in range(strips):
            top, end = reach + s * LANES, (rows - 5) * stride - reach + s * LANES
            if 2 * max_shift <= LANES:
                top, end, left, right = top + reach, end - reach, a - max_shift, a + max_shift
                while top < end and not v.any_used(
                    v.load(truths, left + top), v.load(truths, right + top), v.load(images, b + top)
                ):
                    top += stride
                last = end - stride
                while top < last and not v.any_used(
                    v.load(truths, left + last),
                    v.load(truths, right + last),
                    v.load(images, b + last),
                ):
                    last -= stride
                top, end = (top - reach, last + stride + reach) if top < end else (0, 0)
            spans[s, 0], spans[s, 1] = top, end
            while top < end:
                p, q = v.load(truths, a + top), v.load(images, b + top)
                highest = v.greater(v.where_used(p, p, high), v.where_used(q, q, high))
                high, own = v.greater(high, highest), v.where_used(p, one, zero)
                lowest = v.greater(
                    v.where_used(p, v.subtract(zero, p), negative_low),
                    v.where_used(q, v.subtract(zero, q), negative_low),
                )
                negative_low, both = v.greater(negative_low, lowest), v.add(both, v.add(p, q))
                used = v.add(used, v.where_used(q, own, zero))
                ends = v.add(ends, v.where_used(v.load(truths, a + top + 1), zero, own))
                bottoms = v.add(bottoms, v.where_used(v.load(truths, a + top + stride), zero, own))
                top, terms, ahead = top + stride, terms + 1, v.prefetch(truths, ahead)
        peak, depth, total = v.greatest(high), v.greatest(negative_low), v.total(both)
        if np.float32(area) - v.total(used) > 1e-7 * area:  # a pixel is 0
            peak, depth = max(peak, np.float32(0)), max(depth, np.float32(0))
        span = float(peak) + float(depth)
        if not (span > 0 and abs(total) < np.inf):
            out[g] = 0 if abs(total) < np.inf else np.nan
            continue

        # Three rows of five shifts fit the registers, and then the other two.
        for y in range(0, side, 5):
            for x in range(0, side, 5):
                s0 = s1 = s2 = s3 = s4 = (zero, zero, zero, zero, zero)
                first, second = a + x - max_shift, b + y * stride - reach
                for s in range(strips):
                    i = spans[s, 0]
                    while i < spans[s, 1]:
                        five = v.load_five(truths, first + i)
                        s0 = v.add_maxima(s0, five, v.load(images, second + i))
                        s1 = v.add_maxima(s1, five, v.load(images, second + i + stride))
                        s2 = v.add_maxima(s2, five, v.load(images, second + i + 2 * stride))
                        i, ahead = i + stride, v.prefetch(truths, ahead)
                v.put_totals(sums, y * pitch + x, s0)
                v.put_totals(sums, (y + 1) * pitch + x, s1)
                v.put_totals(sums, (y + 2) * pitch + x, s2)
                for s in range(strips):
                    i = spans[s, 0]
                    while i < spans[s, 1]:
                        five = v.load_five(truths, first + i)
                        s3 = v.add_maxima(s3, five, v.load(images, second + i + 3 * stride))
                        s4 = v.add_maxima(s4, five, v.load(images, second + i + 4 * stride))
                        i, ahead = i + stride, v.prefetch(truths, ahead)
                v.put_totals(sums, (y + 3) * pitch + x, s3)
                v.put_totals(sums, (y + 4) * pitch + x, s4)
        best = 0
        for y in range(side):
            for shift in range(y * pitch, y * pitch + side):
                best = shift if sums[shift] < sums[best] else best

        across, down, least, pixels = v.total(ends), v.total(bottoms), np.inf, 0.0
        slack = _ROUNDING * (terms**0.5 + 30) * max(peak, depth)
        best_y, best_x = best // pitch, best % pitch
        for turn in range(-1, side * side):  # the best comes first
            y, x = (best_y, best_x) if turn < 0 else (turn // side, turn % side)
            most = pixels + abs(x - best_x) * across + abs(y - best_y) * down
            if turn >= 0 and (
                y * pitch + x == best or (sums[y * pitch + x] - total) / most - slack >= least
            ):
                continue
            first, second, difference, count = a + x - max_shift, b + y * stride - reach, 0.0, 0.0
            for s in range(strips):
                i, apart, counted = spans[s, 0], zero, zero
                while i < spans[s, 1]:
                    p, q = v.load(truths, first + i), v.load(images, second + i)
                    apart, i = v.add(apart, v.distance(p, q)), i + stride
                    counted = v.add(counted, v.where_used(p, one, v.where_used(q, one, zero)))
                difference, count = difference + v.total(apart), count + v.total(counted)
            least, pixels = min(least, difference / count), count if turn < 0 else pixels
        out[g] = least / span
