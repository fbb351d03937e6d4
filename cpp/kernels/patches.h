// Jets by direct sums, J(x) = sum over pixels u of I(u) psi(x - u), for a few points of a large
// image or points outside it. The sum is separable and runs over a disc about the nearest pixel.
#pragma once

struct Patch {
  const float* centre;
  Size stride;
  float dx, dy;  // from the centre pixel to the point
  float level;   // subtracted from every pixel: a constant has no response, but a cut sum has
};

// Fetches the next point's patch, a line at a time, while this one's is summed.
struct Lookahead {
  const char* row = nullptr;
  Size stride = 0;
  int rows = 0, row_bytes = 0, done = 0;
  JV_INLINE void next_row() {
    if (done++ >= rows) return;
    for (int i = 0; i < row_bytes + 63; i += 64) __builtin_prefetch(row + i, 0, 2);
    row += stride;
  }
};

// The envelope at the pixels first, first + 1, ... for a point at `centre`.
JV_INLINE Floats envelope_at(const Band& band, int first, float centre) {
  const Floats t = (to_floats(lane_numbers() + first) - centre) * (1 / band.width);
  return exponential(-0.5f * t * t) * (0.39894228f / band.width);
}

// How far up and down the disc reaches within the columns [left, left + count).
JV_INLINE int disc_height(int radius, int left, int count) {
  const int x = greater(0, greater(left, -(left + count - 1)));
  return int(__builtin_sqrtf(float(greater(0, radius * (radius + 1) - x * x))));
}

// The vertical sums of kWide vectors of columns from `left` on: the plain one, then each
// frequency's.
template <int kWide>
JV_INLINE void sum_columns(const Band& band, const Patch& patch, const float* below,
                           const float* above, int left, Lookahead& ahead,
                           Floats (*planes)[1 + kBandFloats]) {
  const int height = disc_height(band.patch_radius, left, kWide * kLanes);
  for_frequency_sets(band, [&](auto n, int first) __attribute__((always_inline)) {
    Floats sums[kWide][1 + 2 * n.value] = {};
    const float *down = patch.centre + left, *up = down, *waves = band.patch_y_wave;
    for (int t = 0; t <= height; ++t, down += patch.stride, up -= patch.stride) {
      JV_UNROLL
      for (int w = 0; w < kWide; ++w) {
        const Floats a = (load(down + w * kLanes) - patch.level) * below[t];
        const Floats b = (load(up + w * kLanes) - patch.level) * above[t];
        add_waves<n.value>(sums[w], a + b, a - b, waves[0], waves + 1 + 2 * first);
      }
      waves += 1 + 2 * band.y_frequencies;
      if (t % 2) ahead.next_row();
    }
    JV_UNROLL
    for (int w = 0; w < kWide; ++w) {
      const Floats envelope = envelope_at(band, left + w * kLanes, patch.dx);
      JV_UNROLL
      for (int p = 0; p <= 2 * n.value; ++p)
        planes[w][p ? p + 2 * first : 0] = sums[w][p] * envelope;
    }
  });
}

struct PatchScratch {
  Scratch<float> below, above;
  Scratch<Floats[1 + kBandFloats]> planes;
};

// Writes the band's channels, without the phase of the sub-pixel offset; returns the blur.
float sum_band(const Band& band, const Patch& patch, const PatchScratch& scratch,
               Lookahead& lookahead, float* jet) {
  constexpr int kWide = kRegisters / 16;
  const int vectors = band.patch_columns / kLanes, left = -band.patch_columns / 2;
  for (int t = 0; t <= band.patch_radius; t += kLanes) {
    store(scratch.below + t, envelope_at(band, t, patch.dy));
    store(scratch.above + t, envelope_at(band, t, -patch.dy));
  }
  Lookahead ahead = lookahead;
  int v = 0;
  for (; v + kWide <= vectors; v += kWide)
    sum_columns<kWide>(band, patch, scratch.below, scratch.above, left + v * kLanes, ahead,
                       scratch.planes + v);
  if (v < vectors)
    sum_columns<1>(band, patch, scratch.below, scratch.above, left + v * kLanes, ahead,
                   scratch.planes + v);
  lookahead = ahead;

  Complex channels[kBandFloats / 2] = {};
  for (int p = 0; p < band.pair_count; ++p) {
    const MirrorPair& pair = band.pairs[p];
    PairSums sums = {};
    for (v = 0; v < vectors; ++v) {
      const Floats* plane = scratch.planes[v] + pair.y_plane;
      const Floats c = load(pair.patch_x_wave + v * kLanes);
      const Floats s = load(pair.patch_x_wave + band.patch_columns + v * kLanes);
      sums.ac += plane[0] * c, sums.as += plane[0] * s;
      if (pair.y_plane) sums.bc += plane[1] * c, sums.bs += plane[1] * s;
    }
    channels[pair.first] = sums.first();
    if (pair.mirror >= 0) channels[pair.mirror] = sums.mirror();
  }
  for (int part = 0; part < kBandFloats; part += kLanes) {
    store_first(jet + part, sum_each<kLanes>((const Floats*)channels + part),
                2 * band.count - part);
  }
  Floats blur{};
  for (v = 0; v < vectors && band.dc != 0; ++v) blur += scratch.planes[v][0];
  return sum_lanes(blur);
}

// The square about a point's nearest pixel that the widest band sums.
struct Window {
  Size x, y, left, top;
  int columns, rows;
  Window(const Band& widest, const double* point)
      : x(__builtin_llrint(point[0])),
        y(__builtin_llrint(point[1])),
        left(x - widest.patch_columns / 2),
        top(y - widest.patch_radius),
        columns(widest.patch_columns),
        rows(2 * widest.patch_radius + 1) {}
  bool fits_across(const Image& image) const { return left >= 0 && left + columns <= image.width; }
  bool fits(const Image& image) const {
    return fits_across(image) && top >= 0 && top + rows <= image.height;
  }
};

Lookahead look_ahead(const Image& image, const Window& window) {
  Lookahead ahead;
  const Size left = clamp<Size>(window.left, 0, image.width - 1);
  const Size top = clamp<Size>(window.top, 0, image.height - 1);
  with_pixels(image, [&](auto* pixels, float) {
    constexpr Size kBytes = sizeof *pixels;
    ahead = {(const char*)(pixels + top * image.width + left), image.width * kBytes,
             int(lesser<Size>(window.rows, image.height - top)),
             int(lesser<Size>(window.columns, image.width - left) * kBytes)};
  });
  return ahead;
}

// The window's pixels as floats: the image's own where possible, else a copy in `spare`.
Patch open_patch(const Bank& bank, const Image& image, const double* point, float* spare) {
  const Window w(bank.bands[bank.band_count - 1], point);
  Patch patch = {spare + Size(w.rows / 2) * w.columns + w.columns / 2, w.columns,
                 float(point[0] - double(w.x)), float(point[1] - double(w.y)), 0};
  const bool rows_share_cache_sets = image.width % 512 == 0;
  if (image.pixel == Pixel::kFloat32 && w.fits(image) && !rows_share_cache_sets) {
    patch.centre = (const float*)image.data + w.y * image.width + w.x, patch.stride = image.width;
  } else {
    with_pixels(image, [&](auto* pixels, float scale) {
      for (Size y = w.top; y < w.top + w.rows; ++y, spare += w.columns) {
        const int row = source_index(y, image.height, image.border_y);
        if (row < 0 || !w.fits_across(image)) {
          read_row(image, pixels, scale, y, w.left, w.columns, 0, [&](int i) { return spare + i; });
          continue;
        }
        const auto* from = pixels + Size(row) * image.width + w.left;
        float* const to = spare;
        for (int i = 0, n = w.columns; i < n; i += kLanes)
          store(to + i, load_pixels(from + i) * scale);
      }
    });
  }
  if (bank.dc_free) patch.level = *patch.centre;
  return patch;
}

// Points must be finite and within 2^40 of the origin.
void sum_patches(const Bank& bank, const Image& image, const double* points, Size count,
                 float* jets) {
  const Band& widest = bank.bands[bank.band_count - 1];
  const int radius = widest.patch_radius, columns = widest.patch_columns;
  const Scratch<float> pixels(Size(2 * radius + 1) * columns);
  const PatchScratch scratch = {Scratch<float>(radius + kLanes), Scratch<float>(radius + kLanes),
                                Scratch<Floats[1 + kBandFloats]>(columns / kLanes)};
  const Scratch<Floats> blurs(bank.band_count);
  JetBatch batch;
  for (Size start = 0; start < count; start += kLanes) {
    const int n = int(lesser<Size>(kLanes, count - start));
    float* const rows = jets + start * 2 * bank.channels;
    Floats dx{}, dy{};
    for (int b = 0; b < bank.band_count; ++b) blurs[b] = Floats{};
    for (int i = 0; i < n; ++i) {
      const double* point = points + 2 * (start + i);
      const Patch patch = open_patch(bank, image, point, pixels);
      dx[i] = patch.dx, dy[i] = patch.dy;
      Lookahead ahead;
      if (start + i + 1 < count) ahead = look_ahead(image, Window(widest, point + 2));
      for (int b = 0; b < bank.band_count; ++b)
        blurs[b][i] = sum_band(bank.bands[b], patch, scratch, ahead,
                               rows + 2 * (i * bank.channels + bank.bands[b].channel));
    }
    load_jets(bank.channels, rows, n, batch);
    shift_phases(bank, dx, dy, batch);
    for (int b = 0; b < bank.band_count; ++b)
      for (int j = 0; j < bank.bands[b].count; ++j)
        batch.channel[bank.bands[b].channel + j].re -= blurs[b] * bank.bands[b].dc;
    store_jets(bank.channels, batch, n, rows);
  }
}
