// Sub-pixel jets from the decimated grids: interpolate taps x taps nodes, then restore the carrier.
#pragma once

// Coordinates along one axis, split so that float32 loses nothing far from the origin.
struct Coordinates {
  Ints pixel;
  Floats fraction;
};

// Reads every second double, held within [-1, extent]. Spare lanes repeat the last point.
JV_INLINE Coordinates split_coordinates(const double* from, int count, int extent) {
  int32_t pixel[kLanes];
  float fraction[kLanes];
  for (int i = 0; i < kLanes; ++i) {
    const double x = clamp(from[2 * lesser(i, count - 1)], -1.0, double(extent));
    pixel[i] = int32_t(x + 1) - 1;
    fraction[i] = float(x - pixel[i]);
  }
  return {load<Ints>(pixel), load(fraction)};
}

JV_INLINE Floats carrier_turns(Coordinates at, float wave, uint32_t fixed_wave) {
  return fixed_to_turns((Unsigneds)at.pixel * (2 * fixed_wave)) + at.fraction * wave;
}

// For each lane, the first node to read along one axis, and the weights of it and the next ones.
struct Stencil {
  alignas(64) int32_t first[kLanes];
  alignas(64) float weight[kMaxTaps][kLanes];
};

JV_INLINE void make_stencil(const Band& band, Coordinates at, Stencil& stencil) {
  // x / stride - taps / 2 + 1 + margin, in units of 1 / period; integers keep it exact.
  const int period = 2 * band.half_stride;
  const Ints whole = 4 * at.pixel + band.half_stride * (2 * band.margin + 2 - band.taps);
  const Ints quarters = truncate(lesser(at.fraction * 4, splat(3.5f)));
  const Ints first = truncate((to_floats(whole + quarters) + 0.5f) * (1.0f / period));
  const Floats fraction = (to_floats(whole - first * period) + at.fraction * 4) * (2.0f / period);
  store(stencil.first, first);
  for (int t = 0; t < band.taps; ++t)
    store(stencil.weight[t], horner<kTapTerms>(fraction - 1, band.polynomial + t * kTapTerms));
}

template <int kTaps, class T>
JV_INLINE T interpolate(const float* corner, Size node_stride, Size row_stride, const Stencil& x,
                        const Stencil& y, int lane) {
  T sum{};
  JV_UNROLL
  for (int r = 0; r < kTaps; ++r) {
    const float* nodes = corner + r * row_stride;
    T row = load<T>(nodes) * x.weight[0][lane];
    JV_UNROLL
    for (int t = 1; t < kTaps; ++t) row += load<T>(nodes + t * node_stride) * x.weight[t][lane];
    sum = r ? sum + row * y.weight[r][lane] : row * y.weight[0][lane];
  }
  return sum;
}

// Lane i is read from *views[i]; all views have one size, and all their rows. The jets still have
// to be turned by `turns`, which a caller can merge with a turn of its own.
void sample_batch(const Bank& bank, const Grids* const* views, const double* points, int count,
                  JetBatch& jets, Floats* turns) {
  const Coordinates x = split_coordinates(points, count, views[0]->width);
  const Coordinates y = split_coordinates(points + 1, count, views[0]->height);
  for (int b = 0; b < bank.band_count; ++b) {
    const Band& band = bank.bands[b];
    const Size columns = views[0]->bands[b].columns;
    Stencil across, down;
    make_stencil(band, x, across);
    make_stencil(band, y, down);
    alignas(64) float baseband[kLanes][kBandFloats], blur[kLanes] = {};
    with_constant<kMinTaps, kMaxTaps>(band.taps, [&](auto taps) {
      for (int i = 0; i < kLanes; ++i) {
        const Grid& grid = views[i]->bands[b];
        const Size node = down.first[i] * columns + across.first[i];
        JV_UNROLL
        for (int part = 0; part < kBandFloats; part += kLanes)
          store(baseband[i] + part,
                interpolate<taps.value, Floats>(grid.nodes + node * kBandFloats + part, kBandFloats,
                                                columns * kBandFloats, across, down, i));
      }
      for (int i = 0; band.dc != 0 && i < kLanes; ++i)
        blur[i] = interpolate<taps.value, float>(
            views[i]->bands[b].blur + down.first[i] * columns + across.first[i], 1, columns, across,
            down, i);
    });
    for (int part = 0; part < 2 * band.count; part += kLanes)
      transpose(baseband[0] + part, kBandFloats, jets.channel + band.channel + part / 2, kLanes);
    const Floats dc = load(blur) * band.dc;
    for (int j = band.channel; j < band.channel + band.count; ++j) {
      const Wave& wave = bank.waves[j];
      turns[j] = carrier_turns(x, wave.x, wave.fixed_x) + carrier_turns(y, wave.y, wave.fixed_y);
      if (band.dc == 0) continue;
      const Complex jet = jets.channel[j] * rotation(turns[j]);
      jets.channel[j] = {jet.re - dc, jet.im}, turns[j] = Floats{};
    }
  }
}

// Asks for the finest band's nodes around a point ahead of time. Neighbouring vertices share most
// nodes of the others.
JV_INLINE void prefetch_nodes(const Band& band, const Grids& grids, const double* point) {
  const float x = float(clamp(point[0], 0.0, grids.width - 1.0));
  const float y = float(clamp(point[1], 0.0, grids.height - 1.0));
  const Grid& grid = *grids.bands;
  const float per_pixel = 2.0f / band.half_stride, first = band.margin + 1 - 0.5f * band.taps;
  const float* row =
      grid.nodes +
      (Size(y * per_pixel + first) * grid.columns + Size(x * per_pixel + first)) * kBandFloats;
  for (int r = 0; r < band.taps; ++r, row += grid.columns * kBandFloats) {
    JV_UNROLL
    for (int c = 0; c < 4; ++c) __builtin_prefetch(row + c * kBandFloats, 0, 2);
  }
}

void sample(const Bank& bank, const Grids& grids, const double* points, Size count, float* jets) {
  const Grids* views[kLanes];
  for (auto& view : views) view = &grids;
  JetBatch batch;
  Floats turns[kMaxChannels];
  for (Size i = 0; i < count; i += kLanes) {
    const int n = int(lesser<Size>(kLanes, count - i));
    sample_batch(bank, views, points + 2 * i, n, batch, turns);
    for (int j = 0; j < bank.channels; ++j)
      batch.channel[j] = batch.channel[j] * rotation(turns[j]);
    store_jets(bank.channels, batch, n, jets + i * 2 * bank.channels);
  }
}
