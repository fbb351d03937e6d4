"""The relative error E of Peters and von der Malsburg, minimised over whole-pixel shifts.

    E = mean |a - b| / (highest - lowest value of both), over the pixels where not both are 0

The pictures lie in frames of zeros (`cpp/experiment/framed.h`), and are read in strips a vector wide,
only where there is something. The shift (y, x) pairs a[i + x] with b[i + y * stride].
sum |a - b| = 2 sum max(a, b) - sum (a + b) ranks the shifts cheaply; only those that rounding or their
number of pixels could put first are evaluated in full.
"""

import numpy as np

from jetview.arrays import Float32, Float64, Indices
from jetview.kernels.jit import lanes as v
from jetview.kernels.jit.compile import DOUBLES, FLAG, FLOATS, SIZE, SIZES, kernel
from jetview.kernels.jit.lanes import LANES

_ROUNDING = 3e-7  # of a float32 sum, relative, for each root of its number of terms
# A picture's summary. The last two bound how many pixels a step across or down can add to a pair's.
_HIGHEST, _LOWEST, _SUM, _MASS, _USED, _RIGHT_ENDS, _LOWER_ENDS = range(7)


@kernel(FLOATS, *[SIZE] * 5, FLAG, SIZES, DOUBLES)
def summarise(
    picture: Float32,
    stride: int,
    area: int,
    max_shift: int,
    first_row: int,
    end_row: int,
    is_truth: int,
    spans: Indices,
    summary: Float64,
) -> None:
    """What E needs of one picture. `spans` gets each strip's first and end offset."""
    zero, one = v.splat(0), v.splat(1)
    high = negative_low = v.splat(-np.inf)
    total = mass = used = right_ends = lower_ends = zero
    for s in range(stride // LANES):
        # Shifted to the left, a row begins at the end of the one above.
        top, end = (first_row - 1) * stride + s * LANES, end_row * stride + s * LANES
        while top < end and 2 * max_shift <= LANES and not v.any_near(picture, top, max_shift):
            top += stride
        while top < end and 2 * max_shift <= LANES:
            if v.any_near(picture, end - stride, max_shift):
                break
            end -= stride
        spans[2 * s], spans[2 * s + 1] = top, end
        while top < end:
            p = v.load(picture, top)
            high = v.where_used(p, v.greater(high, p), high)
            negative_low = v.where_used(
                p, v.greater(negative_low, v.subtract(zero, p)), negative_low
            )
            own = v.where_used(p, one, zero)
            total, used = v.add(total, p), v.add(used, own)
            if is_truth:
                mass = v.add(mass, v.distance(p, zero))
                right_ends = v.add(right_ends, v.where_used(v.load(picture, top + 1), zero, own))
                below = v.load(picture, top + stride)
                lower_ends = v.add(lower_ends, v.where_used(below, zero, own))
            top += stride
    count = v.total(used)
    least = 0.0 if np.float32(area) - count > 1e-7 * area else -np.inf  # a pixel is 0
    summary[_HIGHEST] = max(float(v.greatest(high)), least)
    summary[_LOWEST] = -max(float(v.greatest(negative_low)), least)
    summary[_SUM], summary[_MASS], summary[_USED] = v.total(total), v.total(mass), count
    summary[_RIGHT_ENDS], summary[_LOWER_ENDS] = v.total(right_ends), v.total(lower_ends)


@kernel(*[FLOATS, SIZES, DOUBLES] * 2, FLOATS, SIZE, SIZE, SIZES, DOUBLES, DOUBLES)
def relative_error(
    a: Float32,
    a_spans: Indices,
    a_summary: Float64,
    b: Float32,
    b_spans: Indices,
    b_summary: Float64,
    next_a: Float32,
    stride: int,
    max_shift: int,
    spans: Indices,
    sums: Float64,
    out: Float64,
) -> None:
    """`a` is a truth. `sums` has room for the shifts in squares of 5; `next_a` is only prefetched."""
    peak = max(a_summary[_HIGHEST], b_summary[_HIGHEST])
    depth = min(a_summary[_LOWEST], b_summary[_LOWEST])
    total = a_summary[_SUM] + b_summary[_SUM]
    if not (peak > depth and abs(total) < np.inf):
        out[0] = 0 if abs(total) < np.inf else np.nan
        return
    side, zero, one = 2 * max_shift + 1, v.splat(0), v.splat(1)
    limits, reach, pitch, terms = 2 * (stride // LANES), max_shift * stride, side + 4, 0
    for s in range(0, limits, 2):
        top, end = a_spans[s], a_spans[s + 1]
        if b_spans[s] < b_spans[s + 1]:
            above, below = b_spans[s] - reach, b_spans[s + 1] + reach
            top, end = (min(top, above), max(end, below)) if top < end else (above, below)
        spans[s], spans[s + 1], terms = top, end, terms + end - top

    # Three rows of five shifts fit the registers, and then the other two.
    for y in range(0, side, 5):
        for x in range(0, side, 5):
            s0 = s1 = s2 = s3 = s4 = (zero, zero, zero, zero, zero)
            first, second = x - max_shift, y * stride - reach
            for s in range(0, limits, 2):
                i = spans[s]
                while i < spans[s + 1]:
                    five = v.load_five(a, first + i)
                    s0 = v.add_maxima(s0, five, v.load(b, second + i))
                    s1 = v.add_maxima(s1, five, v.load(b, second + i + stride))
                    s2 = v.add_maxima(s2, five, v.load(b, second + i + 2 * stride))
                    i += stride
            v.put_totals(sums, y * pitch + x, s0)
            v.put_totals(sums, (y + 1) * pitch + x, s1)
            v.put_totals(sums, (y + 2) * pitch + x, s2)
            for s in range(0, limits, 2):
                i = spans[s]
                while i < spans[s + 1]:
                    five = v.load_five(a, first + i)
                    s3 = v.add_maxima(s3, five, v.load(b, second + i + 3 * stride))
                    s4 = v.add_maxima(s4, five, v.load(b, second + i + 4 * stride))
                    v.prefetch(next_a, i)
                    i += stride
            v.put_totals(sums, (y + 3) * pitch + x, s3)
            v.put_totals(sums, (y + 4) * pitch + x, s4)
    best = 0
    for y in range(side):
        for shift in range(y * pitch, y * pitch + side):
            best = shift if sums[shift] < sums[best] else best

    across, down, least, pixels = a_summary[_RIGHT_ENDS], a_summary[_LOWER_ENDS], np.inf, 0.0
    slack = _ROUNDING * ((terms / stride) ** 0.5 + 30) * max(peak, -depth)
    best_y, best_x = best // pitch, best % pitch
    for turn in range(-1, side * side):  # the best comes first
        y, x = (best_y, best_x) if turn < 0 else (turn // side, turn % side)
        most = pixels + abs(x - best_x) * across + abs(y - best_y) * down
        if turn >= 0 and (
            y * pitch + x == best or sums[y * pitch + x] - total >= (least + slack) * most
        ):
            continue
        first, second, difference, count = x - max_shift, y * stride - reach, 0.0, 0.0
        for s in range(0, limits, 2):
            i, apart, counted = spans[s], zero, zero
            while i < spans[s + 1]:
                p, q = v.load(a, first + i), v.load(b, second + i)
                apart, i = v.add(apart, v.distance(p, q)), i + stride
                counted = v.add(counted, v.where_used(p, one, v.where_used(q, one, zero)))
            difference, count = difference + v.total(apart), count + v.total(counted)
        least, pixels = min(least, difference / count), count if turn < 0 else pixels
    out[0] = least / (peak - depth)
