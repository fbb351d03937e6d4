"""The relative error E of Peters and von der Malsburg, minimised over whole-pixel shifts.

    E = mean |a - b| / (highest - lowest value of both), over the pixels where not both are 0

The pictures lie in frames of zeros (`cpp/experiment/framed.h`), and are read in strips a vector wide,
only where there is something. The shift (y, x) pairs a[i + x] with b[i + y * stride].
sum |a - b| = 2 sum max(a, b) - sum (a + b) takes half the operations, and a bit per pixel counts those
that are used. Only where that subtraction would lose digits are the differences summed themselves.
"""

import numpy as np

from jetview.arrays import Bytes, Float32, Float64, Indices
from jetview.kernels.jit import lanes as v
from jetview.kernels.jit.compile import BYTES, DOUBLES, FLOATS, SIZE, SIZES, kernel
from jetview.kernels.jit.lanes import LANES

# Of sum |a| + |b|: a smaller sum of differences has lost more than three bits.
_LEAST_DIFFERENCE = 1 / 8
_ROUNDING = 1e-4  # of the same sum; no float32 sum of a picture is further off
_HIGHEST, _LOWEST, _SUM, _MASS, _USED = range(5)  # a picture's summary


@kernel(FLOATS, *[SIZE] * 5, BYTES, SIZES, DOUBLES)
def summarise(
    picture: Float32,
    stride: int,
    area: int,
    max_shift: int,
    first_row: int,
    end_row: int,
    bits: Bytes,
    spans: Indices,
    summary: Float64,
) -> None:
    """What E needs of one picture. `bits` must be clear; `spans` gets each strip's first and end offset."""
    zero, one = v.splat(0), v.splat(1)
    high = negative_low = v.splat(-np.inf)
    total = mass = used = zero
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
        strip_high = strip_low = v.splat(-np.inf)
        strip_total = strip_mass = zero
        while top < end:
            p = v.load(picture, top)
            strip_high = v.greater(strip_high, v.where_used(p, p, high))
            strip_low = v.greater(strip_low, v.where_used(p, v.subtract(zero, p), negative_low))
            strip_total, strip_mass = v.add(strip_total, p), v.add(strip_mass, v.distance(p, zero))
            used = v.add(used, v.where_used(p, one, zero))
            v.put_bits(bits, top, p)
            top += stride
        high, negative_low = v.greater(high, strip_high), v.greater(negative_low, strip_low)
        total, mass = v.add(total, strip_total), v.add(mass, strip_mass)
    count = v.total(used)
    least = 0.0 if np.float32(area) - count > 1e-7 * area else -np.inf  # a pixel is 0
    summary[_HIGHEST] = max(float(v.greatest(high)), least)
    summary[_LOWEST] = -max(float(v.greatest(negative_low)), least)
    summary[_SUM], summary[_MASS], summary[_USED] = v.total(total), v.total(mass), count


@kernel(*[FLOATS, BYTES, SIZES, DOUBLES] * 2, FLOATS, SIZE, SIZE, SIZES, DOUBLES, DOUBLES)
def relative_error(
    a: Float32,
    a_bits: Bytes,
    a_spans: Indices,
    a_summary: Float64,
    b: Float32,
    b_bits: Bytes,
    b_spans: Indices,
    b_summary: Float64,
    next_a: Float32,
    stride: int,
    max_shift: int,
    spans: Indices,
    sums: Float64,
    out: Float64,
) -> None:
    """`sums` has room for the shifts in squares of 5, and then for their counts, transposed.
    `next_a` is only prefetched."""
    span = max(a_summary[_HIGHEST], b_summary[_HIGHEST])
    span -= min(a_summary[_LOWEST], b_summary[_LOWEST])
    total, mass = a_summary[_SUM] + b_summary[_SUM], a_summary[_MASS] + b_summary[_MASS]
    if not (span > 0 and mass < np.inf):
        out[0] = 0 if mass < np.inf else np.nan
        return
    side, zero = 2 * max_shift + 1, v.splat(0)
    limits, reach, pitch = 2 * (stride // LANES), max_shift * stride, side + 4
    start, stop = 1 << 62, -1 << 62
    for s in range(0, limits, 2):
        top, end = a_spans[s], a_spans[s + 1]
        if b_spans[s] < b_spans[s + 1]:
            above, below = b_spans[s] - reach, b_spans[s + 1] + reach
            top, end = (min(top, above), max(end, below)) if top < end else (above, below)
        spans[s], spans[s + 1] = top, end
        if top < end:
            start, stop = min(start, top), max(stop, end)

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
                i = spans[s]
                while i < spans[s + 1]:
                    five = v.load_five(a, first + i)
                    s3 = v.add_maxima(s3, five, v.load(b, second + i + 3 * stride))
                    s4 = v.add_maxima(s4, five, v.load(b, second + i + 4 * stride))
                    v.prefetch(next_a, i)
                    i += stride
            v.put_totals(sums, y * pitch + x, s0)
            v.put_totals(sums, (y + 1) * pitch + x, s1)
            v.put_totals(sums, (y + 2) * pitch + x, s2)
            v.put_totals(sums, (y + 3) * pitch + x, s3)
            v.put_totals(sums, (y + 4) * pitch + x, s4)
        for x in range(side):
            i, tallies, second = start, (zero, zero, zero, zero, zero), y * stride - reach
            while i < stop:
                others = v.load_five_bytes(b_bits, (second + i) >> 3, stride >> 3)
                tallies = v.add_counts(tallies, others, v.load_bits(a_bits, x - max_shift + i))
                i += v.BITS
            v.put_counts(sums, (pitch + x) * pitch + y, tallies)

    least = np.inf
    for y in range(side):
        for x in range(side):
            count, difference = sums[(pitch + x) * pitch + y], sums[y * pitch + x] - total
            if not difference > _LEAST_DIFFERENCE * mass:
                if difference - _ROUNDING * mass > least * count:
                    continue
                first, second, difference = x - max_shift, y * stride - reach, 0.0
                for s in range(0, limits, 2):
                    i, apart = spans[s], zero
                    while i < spans[s + 1]:
                        p, q = v.load(a, first + i), v.load(b, second + i)
                        apart, i = v.add(apart, v.distance(p, q)), i + stride
                    difference += v.total(apart)
            least = min(least, difference / count)
    out[0] = least / span
