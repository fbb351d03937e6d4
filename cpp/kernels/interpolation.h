// A band's decimated grid, interpolated at every pixel of a narrow column.
//
// Each node row is first stretched across the column and
// given its x carrier; each pixel row then combines a few stretched rows, which stay in L1.
#pragma once

constexpr int kRing = 8;  // node rows that are kept
constexpr int kMostNodesAcross = 2 * kSpan + kMaxTaps;

// What one pixel coordinate needs from one band. A vector of interleaved complex numbers z is
// multiplied by the carrier as z *= cosine, z += swap_pairs(z) * tangent, and the first of the
// two products can ride on the weights.
struct PixelTaps {
  Floats cosine[kParts], tangent[kParts];
  float weight[kMaxTaps];
  int first;
};

void make_pixel_taps(const Band& band, const Wave* waves, bool vertical, int start, int count,
                     int extent, PixelTaps* taps) {
  for (int i = 0; i < count; i += kLanes) {
    const Coordinates at = {lesser(lane_numbers() + start + i, Ints{} + extent), Floats{}};
    Stencil stencil;
    make_stencil(band, at, stencil);
    Complex cosines[kBandFloats / 2] = {}, tangents[kBandFloats / 2] = {};
    for (int j = 0; j < band.count; ++j) {
      const Complex c =
          rotation(carrier_turns(at, 0, vertical ? waves[j].fixed_y : waves[j].fixed_x));
      const Floats cosine = absolute(c.re) < 1e-8f ? splat(1e-8f) : c.re, tangent = c.im / cosine;
      cosines[j] = {cosine, cosine}, tangents[j] = {-tangent, tangent};
    }
    constexpr Size kStride = sizeof(PixelTaps) / sizeof(float);
    for (int part = 0; part < kParts; ++part) {
      transpose(cosines + part * kLanes / 2, kLanes, taps[i].cosine + part, kStride);
      transpose(tangents + part * kLanes / 2, kLanes, taps[i].tangent + part, kStride);
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      taps[i + lane].first = stencil.first[lane];
      for (int t = 0; t < band.taps; ++t) taps[i + lane].weight[t] = stencil.weight[t][lane];
    }
  }
}

struct StretchedRow {
  Floats pixel[kSpan][kParts];
  float blur[kSpan];
};

struct Column {  // of one band
  PixelTaps across[kSpan];
  StretchedRow ring[kRing];
  int next_row;
  // For the blur, whose lanes are pixels: each node's weight in each of them.
  alignas(64) float spread[kMostNodesAcross][kSpan];
  int nodes_across;

  void start(const Band& band, const Wave* waves, int left, int extent, int first_row) {
    make_pixel_taps(band, waves, false, left, kSpan, extent, across);
    next_row = first_row;
    if (band.dc == 0) return;
    nodes_across = across[kSpan - 1].first + band.taps - across[0].first;
    __builtin_memset(spread, 0, nodes_across * sizeof spread[0]);
    for (int x = 0; x < kSpan; ++x)
      for (int t = 0; t < band.taps; ++t)
        spread[across[x].first - across[0].first + t][x] = across[x].weight[t] * band.dc;
  }
};

// Two node rows at a time, which share the loads of their weights and carriers.
template <int kTaps>
__attribute__((noinline)) void stretch_rows(const Band& band, const Grid& grid, Column& column) {
  const int first_row = column.next_row;
  const Size rows[] = {
      Size(first_row - grid.first_row) * grid.columns,
      Size(lesser(first_row + 1, grid.end_row - 1) - grid.first_row) * grid.columns};
  StretchedRow* to[] = {column.ring + unsigned(first_row) % kRing,
                        column.ring + unsigned(first_row + 1) % kRing};
  const float* const nodes[] = {grid.nodes + rows[0] * kBandFloats,
                                grid.nodes + rows[1] * kBandFloats};
  column.next_row += 2;
  constexpr int kTogether = 4 / kParts;  // interleaved, to hide the latency of each sum
  for (int x = 0; x < kSpan; x += kTogether) {
    const PixelTaps* taps = column.across + x;
    Floats z[kTogether][2][kParts];
    const float* from[kTogether][2];
    JV_UNROLL
    for (int i = 0; i < 2 * kTogether; ++i)
      from[i / 2][i % 2] = nodes[i % 2] + Size(taps[i / 2].first) * kBandFloats;
    const auto each = [&](auto f) __attribute__((always_inline)) {
      JV_UNROLL
      for (int i = 0; i < kTogether; ++i) JV_UNROLL
      for (int r = 0; r < 2; ++r) JV_UNROLL
      for (int part = 0; part < kParts; ++part) f(i, r, part, z[i][r][part]);
    };
    JV_UNROLL
    for (int t = 0; t < kTaps; ++t)
      each([&](int i, int r, int part, Floats& sum) __attribute__((always_inline)) {
        const Floats node = load(from[i][r] + t * kBandFloats + part * kLanes);
        sum = t ? sum + node * taps[i].weight[t] : node * taps[i].weight[0];
      });
    each([&](int i, int, int part, Floats& sum) __attribute__((always_inline)) {
      sum *= taps[i].cosine[part];
      sum += swap_pairs(sum) * taps[i].tangent[part];
    });
    each([&](int i, int r, int part, Floats& sum)
             __attribute__((always_inline)) { to[r]->pixel[x + i][part] = sum; });
  }
  if (band.dc == 0) return;
  const float* blur = grid.blur + column.across[0].first;
  for (int x = 0; x < kSpan; x += kLanes) {
    Floats sums[2] = {};
    for (int n = 0; n < column.nodes_across; ++n) JV_UNROLL
    for (int r = 0; r < 2; ++r) sums[r] += load(column.spread[n] + x) * blur[rows[r] + n];
    store(to[0]->blur + x, sums[0]), store(to[1]->blur + x, sums[1]);
  }
}

// kRows pixel rows of one band that read the same node rows, and so share their loads.
template <int kTaps, bool kSubtractBlur, bool kFull, int kRows>
JV_INLINE void combine_rows(const Column& column, const PixelTaps* down, int floats, float* out,
                            Size pixel_stride, Size row_stride) {
  const StretchedRow* rows[kTaps];
  JV_UNROLL
  for (int t = 0; t < kTaps; ++t) rows[t] = column.ring + unsigned(down->first + t) % kRing;
  float blur[kRows][kSpan];
  for (int r = 0; kSubtractBlur && r < kRows; ++r)
    for (int x = 0; x < kSpan; x += kLanes) {
      Floats sum{};
      JV_UNROLL
      for (int t = 0; t < kTaps; ++t) sum += load(rows[t]->blur + x) * down[r].weight[t];
      store(blur[r] + x, sum);
    }
  const Floats real_lanes = to_floats(1 - (lane_numbers() & 1));
  constexpr int kTogether = kRegisters / 4 / kRows;  // interleaved, to hide the latency of each sum
  for (int part = 0; part < kParts && (kFull || part * kLanes < floats); ++part) {
    Floats scaled[kRows][kTaps], tangent[kRows];
    JV_UNROLL
    for (int r = 0; r < kRows; ++r) {
      tangent[r] = down[r].tangent[part];
      JV_UNROLL
      for (int t = 0; t < kTaps; ++t) scaled[r][t] = down[r].cosine[part] * down[r].weight[t];
    }
    float* pixel = out;
    JV_UNROLL
    for (int x = 0; x < kSpan; x += kTogether) {
      Floats z[kTogether][kRows];
      JV_UNROLL
      for (int t = 0; t < kTaps; ++t) JV_UNROLL
      for (int i = 0; i < kTogether; ++i) {
        const Floats* from = rows[t]->pixel[x + i] + part;
        const Floats node = kRows > 1 ? load_once(from) : *from;
        JV_UNROLL
        for (int r = 0; r < kRows; ++r)
          z[i][r] = t ? z[i][r] + node * scaled[r][t] : node * scaled[r][0];
      }
      JV_UNROLL
      for (int i = 0; i < kTogether; ++i, pixel += pixel_stride) JV_UNROLL
      for (int r = 0; r < kRows; ++r) {
        z[i][r] += swap_pairs(z[i][r]) * tangent[r];
        if constexpr (kSubtractBlur) z[i][r] -= real_lanes * blur[r][x + i];
        store_part<kFull>(pixel + r * row_stride, part, z[i][r], floats);
      }
    }
  }
}

template <int kTaps, bool kSubtractBlur, bool kFull>
void interpolate_rows(const Band& band, const Grid& grid, Column& column, const PixelTaps* down,
                      int rows, float* out, Size pixel_stride, Size row_stride) {
  constexpr int kMostRows = kRegisters / 16;
  const int floats = 2 * band.count;
  for (const PixelTaps* end = down + rows; down < end;) {
    while (column.next_row < down->first + kTaps) stretch_rows<kTaps>(band, grid, column);
    const int count = kMostRows > 1 && down + 1 < end && down[1].first == down->first ? 2 : 1;
    with_constant<1, kMostRows>(count, [&](auto n) __attribute__((always_inline)) {
      combine_rows<kTaps, kSubtractBlur, kFull, n.value>(column, down, floats, out, pixel_stride,
                                                         row_stride);
    });
    down += count, out += count * row_stride;
  }
}

using Interpolator = decltype(&interpolate_rows<kMinTaps, false, false>);

Interpolator interpolator_for(const Band& band) {
  Interpolator chosen;
  with_constant<kMinTaps, kMaxTaps>(band.taps, [&](auto taps) {
    with_constant<0, 3>(2 * (band.dc != 0) + (2 * band.count == kBandFloats), [&](auto kind) {
      chosen = interpolate_rows<decltype(taps)::value, kind.value / 2, kind.value % 2>;
    });
  });
  return chosen;
}
