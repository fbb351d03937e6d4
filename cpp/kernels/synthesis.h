// The dense transform: the decimated grids interpolated at every pixel.
//
// The image is walked in narrow columns. Each node row is first stretched across the column and
// given its x carrier; each pixel row then combines a few stretched rows, which stay in L1.
#pragma once

constexpr int kSpan = 16;          // pixels across a column
constexpr int kRowsPerVisit = 32;  // that one band writes in place before the next has its turn
constexpr int kParts = kBandFloats / kLanes;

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
  StretchedRow ring[kMaxTaps + 1];  // node row r is kept at r % (taps + 1)
  int next_row;
};

// Two node rows at a time, which share the loads of their weights and carriers.
template <int kTaps>
JV_INLINE void stretch_rows(const Band& band, const Grid& grid, Column& column) {
  const int first_row = column.next_row;
  const Size rows[] = {
      Size(first_row - grid.first_row) * grid.columns,
      Size(lesser(first_row + 1, grid.end_row - 1) - grid.first_row) * grid.columns};
  StretchedRow* to[] = {column.ring + first_row % (kTaps + 1),
                        column.ring + (first_row + 1) % (kTaps + 1)};
  const float* nodes = grid.nodes;
  column.next_row += 2;
  constexpr int kTogether = 4 / kParts;  // interleaved, to hide the latency of each sum
  for (int x = 0; x < kSpan; x += kTogether) {
    const PixelTaps* taps = column.across + x;
    Floats z[kTogether][2][kParts];
    const auto each = [&](auto f) __attribute__((always_inline)) {
      JV_UNROLL
      for (int i = 0; i < kTogether; ++i) JV_UNROLL
      for (int r = 0; r < 2; ++r) JV_UNROLL
      for (int part = 0; part < kParts; ++part) f(i, r, part, z[i][r][part]);
    };
    JV_UNROLL
    for (int t = 0; t < kTaps; ++t)
      each([&](int i, int r, int part, Floats& sum) __attribute__((always_inline)) {
        const Floats node =
            load(nodes + (rows[r] + taps[i].first + t) * kBandFloats + part * kLanes);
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
  for (int x = 0; x < kSpan; ++x) {
    const PixelTaps& taps = column.across[x];
    JV_UNROLL
    for (int r = 0; r < 2; ++r) {
      float sum = 0;
      JV_UNROLL
      for (int t = 0; t < kTaps; ++t) sum += grid.blur[rows[r] + taps.first + t] * taps.weight[t];
      to[r]->blur[x] = sum * band.dc;
    }
  }
}

// One pixel row of one band. Always writes kBandFloats per pixel, `stride` floats apart.
template <int kTaps, bool kSubtractBlur>
JV_INLINE void combine_rows(const Column& column, const PixelTaps& down, float* out, Size stride) {
  const StretchedRow* rows[kTaps];
  unsigned slot = unsigned(down.first) % (kTaps + 1);
  JV_UNROLL
  for (int t = 0; t < kTaps; ++t) {
    rows[t] = column.ring + slot;
    slot = slot == kTaps ? 0 : slot + 1;
  }
  float blur[kSpan];
  if constexpr (kSubtractBlur) {
    for (int x = 0; x < kSpan; x += kLanes) {
      Floats sum{};
      JV_UNROLL
      for (int t = 0; t < kTaps; ++t) sum += load(rows[t]->blur + x) * down.weight[t];
      store(blur + x, sum);
    }
  }
  const Floats real_lanes = to_floats(1 - (lane_numbers() & 1));
  constexpr int kTogether = kRegisters / 4;  // interleaved, to hide the latency of each sum
  for (int part = 0; part < kParts; ++part) {
    const Floats tangent = down.tangent[part];
    Floats scaled[kTaps];
    JV_UNROLL
    for (int t = 0; t < kTaps; ++t) scaled[t] = down.cosine[part] * down.weight[t];
    JV_UNROLL
    for (int x = 0; x < kSpan; x += kTogether) {
      Floats z[kTogether];
      JV_UNROLL
      for (int i = 0; i < kTogether; ++i) z[i] = rows[0]->pixel[x + i][part] * scaled[0];
      JV_UNROLL
      for (int t = 1; t < kTaps; ++t) JV_UNROLL
      for (int i = 0; i < kTogether; ++i) z[i] += rows[t]->pixel[x + i][part] * scaled[t];
      JV_UNROLL
      for (int i = 0; i < kTogether; ++i) {
        z[i] += swap_pairs(z[i]) * tangent;
        if constexpr (kSubtractBlur) z[i] -= real_lanes * blur[x + i];
        store(out + (x + i) * stride + part * kLanes, z[i]);
      }
    }
  }
}

void synthesise_rows(const Band& band, const Grid& grid, Column& column, const PixelTaps* down,
                     int rows, float* out, Size pixel_stride, Size row_stride) {
  with_constant<kMinTaps, kMaxTaps>(band.taps, [&](auto taps) {
    for (const PixelTaps* end = down + rows; down < end; ++down, out += row_stride) {
      while (column.next_row < down->first + taps.value)
        stretch_rows<taps.value>(band, grid, column);
      if (band.dc == 0) combine_rows<taps.value, false>(column, *down, out, pixel_stride);
      else combine_rows<taps.value, true>(column, *down, out, pixel_stride);
    }
  });
}

// Packs staged pixels to `out.floats` floats each, in place.
JV_INLINE void pack_pixels(float* row, int pixels, int staged_floats, int channels, Part part) {
  if (staged_floats != 2 * channels)
    for (int x = 1; x < pixels; ++x)
      for (int f = 0; f < 2 * channels; f += kLanes)
        store_first(row + x * 2 * channels + f, load(row + x * staged_floats + f),
                    2 * channels - f);
  if (part == Part::kComplex) return;
  for (int j = 0; j < channels * pixels; j += kLanes) {
    const Floats a = load(row + 2 * j), b = load(row + 2 * j + kLanes);
    const Complex z = {shuffle<lane::every_second<0>>(a, b), shuffle<lane::every_second<1>>(a, b)};
    store(row + j, part == Part::kReal ? z.re : square_root(norm(z)));
  }
}

void synthesise(const Bank& bank, const Grids& grids, Tile tile, const DenseOutput& out) {
  const int bands = bank.band_count, height = tile.bottom - tile.top;
  const int rows = round_up(height, kLanes), width = tile.right - tile.left;
  const int staged_floats = 2 * bank.bands[bands - 1].channel + kBandFloats;
  const bool in_place =
      staged_floats == out.floats && out.part == Part::kComplex && !out.bypass_cache;
  const Scratch<PixelTaps> down(Size(bands) * rows);
  const Scratch<Column> columns(bands);
  const RowWriter writer(out, height, kSpan * staged_floats);
  for (int b = 0; b < bands; ++b)
    make_pixel_taps(bank.bands[b], bank.waves + bank.bands[b].channel, true, tile.top, rows,
                    grids.height, down + b * rows);

  for (int x = 0; x < width; x += kSpan) {
    const int pixels = lesser(kSpan, width - x);
    const bool direct = in_place && pixels == kSpan;
    for (int b = 0; b < bands; ++b) {
      make_pixel_taps(bank.bands[b], bank.waves + bank.bands[b].channel, false, tile.left + x,
                      kSpan, grids.width, columns[b].across);
      columns[b].next_row = down[b * rows].first;
    }
    for (int r = 0, n; r < height; r += n) {
      n = direct ? lesser(kRowsPerVisit, height - r) : 1;
      float* to = direct ? out.data + r * out.row_floats + Size(x) * out.floats : writer.staged();
      for (int b = 0; b < bands; ++b)
        synthesise_rows(bank.bands[b], grids.bands[b], columns[b], down + b * rows + r, n,
                        to + 2 * bank.bands[b].channel, staged_floats, out.row_floats);
      if (direct) continue;
      pack_pixels(to, pixels, staged_floats, bank.channels, out.part);
      writer.write(r, x, pixels, x + kSpan >= width);
    }
  }
}
