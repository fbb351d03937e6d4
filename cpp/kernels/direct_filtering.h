// A band's responses at every pixel of a narrow column, by its separable filters themselves. For
// short envelopes that is less work than a grid that is hardly decimated, and its interpolation.
//
// The passes are those of analysis.h in the other order, so that the lanes stay along x.
#pragma once

constexpr int kSpan = 16;  // pixels across a column
constexpr int kParts = kBandFloats / kLanes;

// Only the band's own floats: the next band's, or the next pixel's, follow.
template <bool kFull> JV_INLINE void store_part(float* pixel, int part, Floats v, int floats) {
  if constexpr (kFull) store(pixel + part * kLanes, v);
  else if (part * kLanes < floats) store_first(pixel + part * kLanes, v, floats - part * kLanes);
}

struct DirectColumn {
  const float* pixels;  // at the tile's top and the column's left; the filters' reach lies around
  Size stride;
  Floats* memory;
  int plane_rows, filtered, finished;  // the end of the rows that have had one pass, and both
  Complex ready[kSpan / kLanes][kColumnBlock][kBandFloats / 2];

  static int rows_for(const Band& band, int height) {
    return (round_up(height, kColumnBlock) + 2 * band.reach) | 1;
  }
  static Size vectors_for(const Band& band, int height) {
    return Size(rows_for(band, height)) * (2 + 2 * band.y_frequencies) * (kSpan / kLanes);
  }
  void start(const Band& band, const float* corner) {
    pixels = corner, filtered = 1 - band.reach, finished = 0;
  }
  Planes planes(const Band& band, int x) const {
    const Size each = Size(plane_rows) * (2 + 2 * band.y_frequencies);
    return {memory + x / kLanes * each + 2 * band.reach, plane_rows};
  }
};

// The horizontal pass for the rows [first, end), whose number is even.
template <int N>
JV_INLINE void filter_rows(const Band& band, const float* pixels, Size stride, int first, int end,
                           int first_frequency, Planes planes) {
  constexpr int kTogether = kRegisters / 16;
  const int plane_count = 1 + 2 * band.y_frequencies;
  for (int y = first; y < end; y += kTogether) {
    Floats sums[kTogether][1 + 2 * N] = {};
    const float *taps = band.y_taps, *row = pixels + y * stride;
    for (int t = 0; t < band.reach; ++t, taps += plane_count) {
      JV_UNROLL
      for (int r = 0; r < kTogether; ++r) {
        const Floats a = load_once(row + r * stride + t), b = load_once(row + r * stride - t);
        add_waves<N>(sums[r], a + b, a - b, taps[0], taps + 1 + 2 * first_frequency);
      }
    }
    JV_UNROLL
    for (int p = 0; p <= 2 * N; ++p) JV_UNROLL
    for (int r = 0; r < kTogether; ++r)
      *planes.at(p ? p + 2 * first_frequency : 0, y + r) = sums[r][p];
  }
}

void filter_next_block(const Band& band, DirectColumn& column) {
  const int first = column.finished, end = first + kColumnBlock + band.reach - 1;
  for (int x = 0; x < kSpan; x += kLanes) {
    const Planes planes = column.planes(band, x);
    for_frequency_sets(band, [&](auto n, int frequency) {
      filter_rows<n.value>(band, column.pixels + x, column.stride, column.filtered, end, frequency,
                           planes);
    });
    Floats blur[kColumnBlock] = {};
    if (band.dc != 0)
      filter_columns<false, false>(band, planes.at(0, 0), band.y_taps, 1 + 2 * band.y_frequencies,
                                   first,
                                   [&](int r, PairSums sums) { blur[r] = sums.ac * band.dc; });
    auto& ready = column.ready[x / kLanes];
    for (int p = 0; p < band.pair_count; ++p) {
      const MirrorPair& pair = band.pairs[p];
      filter_with(band, pair, planes, first,
                  [&](int r, PairSums sums) __attribute__((always_inline)) {
                    sums.ac -= blur[r];
                    ready[r][pair.first] = sums.first();
                    if (pair.mirror >= 0) ready[r][pair.mirror] = conjugate(sums.mirror());
                  });
    }
  }
  column.filtered = end, column.finished = first + kColumnBlock;
}

// Rows must be asked for in order.
template <bool kFull>
void filter_directly(const Band& band, DirectColumn& column, int first, int rows, float* out,
                     Size pixel_stride, Size row_stride) {
  const int floats = 2 * band.count;
  for (int y = first; y < first + rows; ++y, out += row_stride) {
    if (y == column.finished) filter_next_block(band, column);
    for (int x = 0; x < kSpan; x += kLanes)
      for (int part = 0; part * kLanes < floats; ++part) {
        Floats pixels[kLanes];
        transpose(column.ready[x / kLanes][y % kColumnBlock] + part * kLanes / 2, kLanes, pixels,
                  kLanes);
        JV_UNROLL
        for (int i = 0; i < kLanes; ++i)
          store_part<kFull>(out + (x + i) * pixel_stride, part, pixels[i], floats);
      }
  }
}
