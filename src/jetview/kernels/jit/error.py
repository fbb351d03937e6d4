"""The relative error E of Peters and von der Malsburg, minimised over whole-pixel shifts.

    E = mean |a - b| / (highest - lowest value of both), over the pixels where not both are 0

Images are framed by zeros and read as flat arrays, so that a shift is an offset and every loop is
one long vector loop.
"""

import numpy as np

from jetview.arrays import Array, Float32, Float64, Indices
from jetview.kernels.jit.compile import helper, kernel, number, reads, writes

_BLOCK = 1 << 14  # float32 sums are exact enough over this many terms
_VECTOR = 64  # lengths are multiples of this, which spares loops their scalar tails
_LINE = 16
_ROUNDING = 1e-5  # bounds the relative error of a float32 sum over one block

Five = tuple[float, float, float, float, float]


@helper
def _ordered(bits: np.int32) -> np.int32:
    """Maps a float's bits to an integer of the same rank, and back. NaN ranks beyond infinity."""
    return np.int32(bits ^ (np.int32(bits >> 31) & 0x7FFFFFFF))


@helper
def _value_range(a: Array, b: Array) -> tuple[float, float]:
    low = high = _ordered(a[0])
    for i in range(len(a)):
        p, q = _ordered(a[i]), _ordered(b[i])
        low, high = min(low, p, q), max(high, p, q)
    lowest, highest = np.int32(_ordered(low)), np.int32(_ordered(high))
    return float(lowest.view(np.float32)), float(highest.view(np.float32))


@helper
def _is_blank(a: Array, b: Array, start: int, count: int) -> bool:
    bits = np.int32(0)
    for i in range(np.uint64(start), np.uint64(start + count)):
        bits = np.int32(bits | a[i] | b[i])
    return bool(bits == 0)


@helper
def _used_rows(a: Array, b: Array, width: int) -> tuple[int, int]:
    top, bottom = 0, len(a) // width
    while top < bottom - 1 and _is_blank(a, b, top * width, width):
        top += 1
    while top < bottom - 1 and _is_blank(a, b, (bottom - 1) * width, width):
        bottom -= 1
    return top, bottom


@helper
def _rows_stay_apart(a: Array, b: Array, width: int, top: int, bottom: int, gap: int) -> bool:
    """Whether `gap` zeros lie between one row's pixels and the next row's."""
    bits = 0
    for x in range(-(gap // 2), gap - gap // 2):
        for i in range(top * width + x % width, bottom * width, width):
            bits |= a[i] | b[i]
    return bits == 0 and gap < width


@helper
def _framed(image: Float32, top: int, bottom: int, stride: int, start: int, size: int) -> Float32:
    framed = np.zeros(size, np.float32)
    for y in range(top, bottom):
        row = framed[start + (y - top) * stride :]
        for x in range(image.shape[1]):
            row[x] = image[y, x]
    return framed


@helper
def _add_maxima(sums: Five, a: Five, b: float, two: float) -> Five:
    # The product makes each addition a fused one, which many CPUs run beside the comparisons.
    return (
        sums[0] + two * (a[0] if a[0] > b else b),
        sums[1] + two * (a[1] if a[1] > b else b),
        sums[2] + two * (a[2] if a[2] > b else b),
        sums[3] + two * (a[3] if a[3] > b else b),
        sums[4] + two * (a[4] if a[4] > b else b),
    )


@helper
def _add_square(a: Float32, b: Float32, count: int, stride: int, two: float, sums: Float64) -> None:
    """Adds sum 2 max(a[i + x], b[i + y * stride]) for 5 x 5 shifts, in two passes that each fit
    the registers."""
    b1, b2, b3, b4 = b[stride:], b[2 * stride :], b[3 * stride :], b[4 * stride :]
    zero = np.float32(0)
    s0 = s1 = s2 = s3 = s4 = (zero, zero, zero, zero, zero)
    for i in range(count):
        row = (a[i], a[i + 1], a[i + 2], a[i + 3], a[i + 4])
        s0, s1 = _add_maxima(s0, row, b[i], two), _add_maxima(s1, row, b1[i], two)
        s2 = _add_maxima(s2, row, b2[i], two)
    for i in range(count):
        row = (a[i], a[i + 1], a[i + 2], a[i + 3], a[i + 4])
        s3, s4 = _add_maxima(s3, row, b3[i], two), _add_maxima(s4, row, b4[i], two)
    for y, five in enumerate((s0, s1, s2, s3, s4)):
        for x in range(5):
            sums[y, x] += five[x]


@helper
def _outline(a: Float32, b: Float32, count: int, stride: int) -> tuple[float, int, int]:
    """sum (a + b), and how many pixels one step along x, or along y, can add to a's."""
    total, across, down = 0.0, 0, 0
    for start in range(0, count, _BLOCK):
        p, q, below = a[start:], b[start:], a[start + stride :]
        part, ends, bottoms = np.float32(0), np.int32(0), np.int32(0)
        for i in range(min(_BLOCK, count - start)):
            part += p[i] + q[i]
            ends = np.int32(ends + np.int32((p[i] != 0) & (p[i + 1] == 0)))
            bottoms = np.int32(bottoms + np.int32((p[i] != 0) & (below[i] == 0)))
        total, across, down = total + float(part), across + int(ends), down + int(bottoms)
    return total, across, down


@helper
def _mean_difference(a: Float32, b: Float32) -> tuple[float, int]:
    total, count = 0.0, 0
    for start in range(0, len(a), _BLOCK):
        p, q = a[start : start + _BLOCK], b[start:]
        part, used = np.float32(0), np.int32(0)
        for i in range(len(p)):
            part += abs(p[i] - q[i])
            used = np.int32(used + np.int32((p[i] != 0) | (q[i] != 0)))
        total, count = total + float(part), count + int(used)
    return total / count, count


@helper
def _least_mean(
    a: Float32, b: Float32, count: int, stride: int, max_shift: int, peak: float, sums: Float64
) -> float:
    """Shift (y, x) pairs a[i + x] with b[i + y * stride], for i < count.

    sum |a - b| = sum 2 max(a, b) - sum (a + b) ranks the shifts cheaply. Only those that rounding
    or their number of pixels could put first are then evaluated in full.
    """
    side, two = 2 * max_shift + 1, np.float32(2 if count else 0)
    sums[:] = 0
    for start in range(0, count, _BLOCK):
        for y in range(0, side, 5):
            for x in range(0, side, 5):
                part = min(_BLOCK, count - start)
                _add_square(
                    a[start + x :], b[start + y * stride :], part, stride, two, sums[y:, x:]
                )
    total, across, down = _outline(a, b, count, stride)
    best_y = best_x = 0
    for y in range(side):
        for x in range(side):
            if sums[y, x] < sums[best_y, best_x]:
                best_y, best_x = y, x
    least, used = _mean_difference(a[best_x : best_x + count], b[best_y * stride :])
    for y in range(side):
        for x in range(side):
            most = used + abs(x - best_x) * across + abs(y - best_y) * down
            bound = (sums[y, x] - total) / most - _ROUNDING * peak
            if (y != best_y or x != best_x) and bound < least:
                least = min(least, _mean_difference(a[x : x + count], b[y * stride :])[0])
    return float(least)


@kernel(
    reads("float32", 3), reads("intp", 1), reads("float32", 3), number("intp"), writes("float64", 1)
)
def errors(truths: Float32, index: Indices, images: Float32, max_shift: int, out: Float64) -> None:
    _, height, width = images.shape
    squares = (2 * max_shift + 5) // 5 * 5
    sums = np.empty((squares, squares))
    for g in range(len(images)):
        a, b = truths[index[g]].reshape(height * width), images[g].reshape(height * width)
        a_bits, b_bits = a.view(np.int32), b.view(np.int32)
        top, bottom = _used_rows(a_bits, b_bits, width)
        rows = slice(max(top - 1, 0) * width, (bottom + 1) * width)  # with a row of zeros, if any
        low, high = _value_range(a_bits[rows], b_bits[rows])
        span, peak = high - low, max(high, -low)
        if not 0 < span < np.inf:
            out[g] = 0 if span == 0 else np.nan
            continue
        apart = _rows_stay_apart(a_bits, b_bits, width, top, bottom, max_shift)
        stride = width if apart else (width + max_shift + _LINE - 1) // _LINE * _LINE
        # Zeros ahead of the first row, such that every shift sees all of both images.
        slack = (max_shift + _LINE - 1) // _LINE * _LINE
        a_lead, b_lead = max_shift * (stride + 1) + slack, 2 * max_shift * stride + slack
        count = (b_lead + (bottom - top) * stride + slack + _VECTOR - 1) // _VECTOR * _VECTOR
        size, first = count + squares * (stride + 1), top * width
        end = first + count + max(stride + squares - a_lead, (squares - 1) * stride - b_lead)
        if apart and first >= max(a_lead, b_lead) and end <= len(a):
            a, b = a[first - a_lead :], b[first - b_lead :]
            out[g] = _least_mean(a, b, count, stride, max_shift, peak, sums) / span
        else:
            p = _framed(truths[index[g]], top, bottom, stride, a_lead, size)
            q = _framed(images[g], top, bottom, stride, b_lead, size)
            out[g] = _least_mean(p, q, count, stride, max_shift, peak, sums) / span
