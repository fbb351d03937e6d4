// The Gabor convolution on a decimated grid:
//
//   node(p) = exp(-i k.p) * sum over pixels u of I(u) h(p - u) exp(i k.(p - u))
//
// h is the wavelet's envelope with the blur of the later interpolation divided out. Both passes
// decimate along one axis while the lanes run along the other, with a transposition between them.
// Nodes lie on whole or half pixels, so each pair of opposite taps needs one product, not two.
#pragma once

constexpr int kColumnBlock = 8;
constexpr int kFrequenciesAtOnce = 4;

struct NodePosition {
  int before, parity;  // the pixel at or before the node; 1 if the node is half a pixel further
};
JV_INLINE int half_pixels(const Band& band, int node) {
  return (node - band.margin) * band.half_stride;
}
JV_INLINE NodePosition node_position(const Band& band, int node) {
  return {half_pixels(band, node) >> 1, half_pixels(band, node) & 1};
}

// Calls f(Constant<n>{}, first) for the band's y frequencies, in sets that fit the registers.
template <class F> JV_INLINE void for_frequency_sets(const Band& band, F&& f) {
  int first = 0;
  do {
    const int count = lesser(band.y_frequencies - first, kFrequenciesAtOnce);
    with_constant<0, kFrequenciesAtOnce>(count, [&](auto n) { f(n, first); });
    first += kFrequenciesAtOnce;
  } while (first < band.y_frequencies);
}

// Adds one pair of opposite rows to the plain plane and to N frequencies' cosine and sine planes.
template <int N>
JV_INLINE void add_waves(Floats (&sums)[1 + 2 * N], Floats even, Floats odd, float envelope,
                         const float* waves) {
  sums[0] += even * envelope;
  JV_UNROLL
  for (int f = 0; f < N; ++f) {
    sums[1 + 2 * f] += even * waves[2 * f];
    sums[2 + 2 * f] += odd * waves[2 * f + 1];
  }
}

using StripRow = float[kStripWidth];

// One node row of one strip; plane p goes to tiles[p * kLanes].
template <int N>
JV_INLINE void filter_strip(const Band& band, const float* strip, int top, int node,
                            int first_frequency, StripRow* tiles) {
  constexpr int kWide = kRegisters / 16;
  const auto [before, parity] = node_position(band, node);
  const int planes = 1 + 2 * band.y_frequencies;
  for (int x = 0; x < kStripWidth; x += kWide * kLanes) {
    const float* taps = band.y_taps + parity * band.reach * planes;
    const float* up = strip + Size(before - top) * kStripWidth + x;
    const float* down = up + parity * kStripWidth;
    Floats sums[kWide][1 + 2 * N] = {};
    for (int t = 0; t < band.reach; ++t, taps += planes) {
      JV_UNROLL
      for (int w = 0; w < kWide; ++w) {
        const Floats a = load_once(down + t * kStripWidth + w * kLanes);
        const Floats b = load_once(up - t * kStripWidth + w * kLanes);
        add_waves<N>(sums[w], a + b, a - b, taps[0], taps + 1 + 2 * first_frequency);
      }
    }
    JV_UNROLL
    for (int p = 0; p <= 2 * N; ++p) {
      float* row = tiles[(p ? p + 2 * first_frequency : 0) * kLanes];
      JV_UNROLL
      for (int w = 0; w < kWide; ++w) store(row + x + w * kLanes, sums[w][p]);
    }
  }
}

// The vertical pass for kLanes node rows: a vector per plane and image column. A frequency's cosine
// and sine planes are interleaved, so that the horizontal pass walks both with one pointer.
struct Planes {
  Floats* origin;
  Size stride;
  static int spacing(int plane) { return plane ? 2 : 1; }
  Floats* at(int plane, Size x) const {
    return plane ? origin + ((plane + 1) & ~1) * stride + 2 * x + (plane + 1) % 2 : origin + x;
  }
};

void filter_vertically(const Band& band, const Image& image, const Strips& strips, int first_row,
                       int rows, Planes planes) {
  const int plane_count = 1 + 2 * band.y_frequencies;
  alignas(64) StripRow tiles[(1 + kBandFloats) * kLanes];
  for (int p = 0; p < plane_count; ++p)
    __builtin_memset(tiles + p * kLanes + rows, 0, (kLanes - rows) * sizeof(StripRow));
  for (int left = 0; left < image.width; left += kStripWidth) {
    const float* strip = strips.data + Size(left) * strips.rows;
    for_frequency_sets(band, [&](auto n, int first) {
      for (int r = 0; r < rows; ++r)
        filter_strip<n.value>(band, strip, strips.top, first_row + r, first, tiles + r);
    });
    for (int p = 0; p < plane_count; ++p)
      for (int x = 0; x < kStripWidth; x += kLanes)
        transpose(tiles[p * kLanes] + x, kStripWidth, planes.at(p, left + x),
                  Planes::spacing(p) * kLanes);
  }
}

// Fills the columns [-padding, 0) and [width, end) according to the border.
void extend_planes(const Band& band, const Image& image, float offset, int first_row, int padding,
                   int end, Planes planes) {
  const int plane_count = 1 + 2 * band.y_frequencies;
  Floats constant[1 + kBandFloats] = {};
  if (image.border_x == Border::kConstant) {
    const Ints parity = ((lane_numbers() + first_row - band.margin) * band.half_stride) & 1;
    for (int p = 0; p < plane_count; p += p ? 2 : 1) {
      float gain[2] = {};
      for (int t = 0; t < 2 * band.reach; ++t)
        gain[t >= band.reach] += band.y_taps[t * plane_count + p];
      constant[p] = -2 * offset * (parity ? splat(gain[1]) : splat(gain[0]));
    }
  }
  for (int x = -padding; x < end; x = x == -1 ? image.width : x + 1) {
    const int source = source_index(x, image.width, image.border_x);
    *planes.at(0, x) = source < 0 ? constant[0] : *planes.at(0, source);
    for (int p = 1; p < plane_count; p += 2) {
      const Floats* from = source < 0 ? constant + p : planes.at(p, source);
      Floats* to = planes.at(p, x);
      to[0] = from[0], to[1] = from[1];
    }
  }
}

struct PairSums {  // of the planes a + ib with the taps c + is
  Floats ac, as, bc, bs;
  Complex first() const { return {ac - bs, bc + as}; }
  Complex mirror() const { return {ac + bs, bc - as}; }
};

// The horizontal pass for kColumnBlock nodes; calls emit(column in the block, sums).
template <bool kComplexPlanes, bool kComplexTaps, class Emit>
JV_INLINE void filter_columns(const Band& band, const Floats* plane, const float* taps_by_parity,
                              int tap_stride, int first, Emit emit) {
  constexpr int kTogether = kComplexPlanes && kComplexTaps ? kRegisters / 8 : 4;
  // Every second node has the same parity, and so the same taps.
  for (int start = 0; start < kColumnBlock; start += start % 2 ? 2 * kTogether - 1 : 1) {
    const auto [before, parity] = node_position(band, first + start);
    const float* taps = taps_by_parity + parity * band.reach * tap_stride;
    constexpr int kSpacing = kComplexPlanes ? 2 : 1;
    const Size step = band.half_stride * kSpacing;
    const Floats *left = plane + before * kSpacing, *right = left + parity * kSpacing;
    PairSums sums[kTogether] = {};
    for (const float* end = taps + band.reach * tap_stride; taps < end; taps += tap_stride) {
      JV_UNROLL
      for (int n = 0; n < kTogether; ++n) {
        const Floats *r = right + n * step, *l = left + n * step;
        const auto add = [&](int i, Floats& even, Floats& odd) __attribute__((always_inline)) {
          if constexpr (kComplexTaps) {
            const Floats a = load_once(r + i), b = load_once(l + i);
            even += (a + b) * taps[0], odd += (a - b) * taps[1];
          } else {
            even += (r[i] + l[i]) * taps[0];
          }
        };
        add(0, sums[n].ac, sums[n].as);
        if constexpr (kComplexPlanes) add(1, sums[n].bc, sums[n].bs);
      }
      right += kSpacing, left -= kSpacing;
    }
    JV_UNROLL
    for (int n = 0; n < kTogether; ++n) emit(start + 2 * n, sums[n]);
  }
}

template <class Emit>
JV_INLINE void filter_with(const Band& band, const MirrorPair& pair, Planes planes, int first,
                           Emit emit) {
  const Floats* plane = planes.at(pair.y_plane, 0);
  if (!pair.y_plane) filter_columns<false, true>(band, plane, pair.x_taps, 2, first, emit);
  else if (!pair.oscillates_in_x)
    filter_columns<true, false>(band, plane, pair.x_taps, 2, first, emit);
  else filter_columns<true, true>(band, plane, pair.x_taps, 2, first, emit);
}

// exp(-i k p) at the nodes first, first + 1, ... along one axis.
JV_INLINE Complex inverse_carrier(const Band& band, uint32_t fixed_wave, int first) {
  const Ints positions = (lane_numbers() + first - band.margin) * band.half_stride;
  return conjugate(rotation(fixed_to_turns((Unsigneds)positions * fixed_wave)));
}

void filter_pair(const Band& band, const MirrorPair& pair, const Wave& wave, Planes planes,
                 Complex y_carrier, int first_column, Complex (*block)[kBandFloats / 2]) {
  float x_cos[kColumnBlock + kLanes], x_sin[kColumnBlock + kLanes];
  for (int c = 0; c < kColumnBlock; c += kLanes) {
    const Complex carrier = inverse_carrier(band, wave.fixed_x, first_column + c);
    store(x_cos + c, carrier.re), store(x_sin + c, carrier.im);
  }
  const auto emit = [&](int c, PairSums sums) __attribute__((always_inline)) {
    const Complex x_carrier = {splat(x_cos[c]), splat(x_sin[c])};
    block[c][pair.first] = sums.first() * (y_carrier * x_carrier);
    if (pair.mirror >= 0)
      block[c][pair.mirror] = sums.mirror() * (y_carrier * conjugate(x_carrier));
  };
  filter_with(band, pair, planes, first_column, emit);
}

void filter_horizontally(const Band& band, const Wave* waves, Planes planes, int first_row,
                         int rows, const Grid& grid) {
  Complex y_carriers[kBandFloats / 2], block[kColumnBlock][kBandFloats / 2];
  if (2 * band.count < kBandFloats) __builtin_memset(block, 0, sizeof block);
  for (int p = 0; p < band.pair_count; ++p)
    y_carriers[p] = inverse_carrier(band, waves[band.pairs[p].first].fixed_y, first_row);
  for (int first = 0; first < grid.columns; first += kColumnBlock) {
    const Size corner = Size(first_row - grid.first_row) * grid.columns + first;
    const int columns = lesser(kColumnBlock, grid.columns - first);
    for (int p = 0; p < band.pair_count; ++p) {
      const MirrorPair& pair = band.pairs[p];
      filter_pair(band, pair, waves[pair.first], planes, y_carriers[p], first, block);
    }
    for (int c = 0; c < columns; ++c)
      for (int part = 0; part < kBandFloats; part += kLanes)
        transpose(block[c] + part / 2, kLanes, grid.nodes + (corner + c) * kBandFloats + part,
                  Size(grid.columns) * kBandFloats);
    if (band.dc == 0) continue;
    filter_columns<false, false>(band, planes.at(0, 0), band.y_taps, 1 + 2 * band.y_frequencies,
                                 first, [&](int c, PairSums sums) {
                                   for (int r = 0; r < rows && c < columns; ++r)
                                     grid.blur[corner + Size(r) * grid.columns + c] = sums.ac[r];
                                 });
  }
}

// Computes kRowBlock node rows. The grid's memory must extend to the end of that block.
void analyse(const Bank& bank, int band_index, const Image& image, const Strips& strips,
             const Grid& grid, int first_row) {
  const Band& band = bank.bands[band_index];
  const int padding = band.reach - node_position(band, 0).before;
  const int end = node_position(band, round_up(grid.columns, kColumnBlock)).before + band.reach + 1;
  const Size stride = (padding + greater(end, round_up(image.width, kStripWidth))) | 1;
  const Scratch<Floats> memory(stride * (2 + 2 * band.y_frequencies));
  const Planes planes = {memory + 2 * padding, stride};
  for (int row = first_row; row < lesser(first_row + kRowBlock, grid.end_row); row += kLanes) {
    const int rows = lesser(kLanes, grid.end_row - row);
    filter_vertically(band, image, strips, row, rows, planes);
    extend_planes(band, image, strips.offset, row, padding, end, planes);
    filter_horizontally(band, bank.waves + band.channel, planes, row, rows, grid);
  }
}
