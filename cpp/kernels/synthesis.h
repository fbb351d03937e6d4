// The dense transform of a tile, which is walked in narrow columns, one band after another.
#pragma once

constexpr int kRowsPerVisit = 32;  // that one band writes in place before the next has its turn

// Turns complex values into their magnitudes or real parts, in place.
JV_INLINE void take_part(float* values, int count, Part part) {
  for (int j = 0; part != Part::kComplex && j < count; j += kLanes) {
    const Floats a = load(values + 2 * j), b = load(values + 2 * j + kLanes);
    const Complex z = {shuffle<lane::every_second<0>>(a, b), shuffle<lane::every_second<1>>(a, b)};
    store(values + j, part == Part::kReal ? z.re : square_root(norm(z)));
  }
}

// Every band's state while one column is written.
class Columns {
 public:
  Columns(const Bank& bank, const Grids& grids, const Image& image, float offset, Tile tile)
      : bank_(bank),
        grids_(grids),
        tile_(tile),
        height_(tile.bottom - tile.top),
        rows_(round_up(height_, kLanes)),
        down_(Size(bank.band_count) * rows_),
        each_(bank.band_count),
        rim_(direct_reach(bank)),
        stride_(rim_ ? (((tile.right - tile.left + 2 * rim_) / kSpan + 2) | 1) * kSpan : 0),
        pixels_(stride_ * (round_up(height_, kColumnBlock) + 2 * rim_)),
        planes_(direct_vectors(bank, height_)) {
    with_pixels(image, [&](auto* source, float scale) {
      for (Size y = 0; rim_ && y < round_up(height_, kColumnBlock) + 2 * rim_; ++y)
        read_row(image, source, scale, tile.top - rim_ + y, tile.left - rim_, int(stride_), offset,
                 [&](int x) { return pixels_ + y * stride_ + x; });
    });
    Floats* memory = planes_;
    for (int b = 0; b < bank.band_count; ++b) {
      const Band& band = bank.bands[b];
      if (!band.direct) {
        make_pixel_taps(band, bank.waves + band.channel, true, tile.top, rows_, grids.height,
                        down_ + b * rows_);
        each_[b].interpolate = interpolator_for(band);
        continue;
      }
      DirectColumn& column = each_[b].direct;
      column.stride = stride_, column.memory = memory;
      column.plane_rows = DirectColumn::rows_for(*band.direct, height_);
      memory += DirectColumn::vectors_for(*band.direct, height_);
      __builtin_memset(column.ready, 0, sizeof column.ready);
    }
  }

  void start(int x) {
    for (int b = 0; b < bank_.band_count; ++b) {
      const Band& band = bank_.bands[b];
      if (band.direct) each_[b].direct.start(*band.direct, pixels_ + rim_ * (stride_ + 1) + x);
      else
        each_[b].stretched.start(band, bank_.waves + band.channel, tile_.left + x, grids_.width,
                                 down_[b * rows_].first);
    }
  }

  // One band's share of the next `rows` rows of kSpan complex pixels.
  JV_INLINE void write(int b, int first, int rows, float* out, Size row_stride) {
    const Band& band = bank_.bands[b];
    const Size pixel_stride = 2 * bank_.channels;
    out += 2 * band.channel;
    if (!band.direct)
      return each_[b].interpolate(band, grids_.bands[b], each_[b].stretched,
                                  down_ + b * rows_ + first, rows, out, pixel_stride, row_stride);
    const auto filter =
        2 * band.count == kBandFloats ? filter_directly<true> : filter_directly<false>;
    filter(*band.direct, each_[b].direct, first, rows, out, pixel_stride, row_stride);
  }

 private:
  struct OfBand {
    union {
      Column stretched;
      DirectColumn direct;
    };
    Interpolator interpolate;
  };

  static int direct_reach(const Bank& bank) {
    int reach = 0;
    for (int b = 0; b < bank.band_count; ++b)
      if (const Band* direct = bank.bands[b].direct) reach = greater(reach, direct->reach);
    return reach;
  }
  static Size direct_vectors(const Bank& bank, int height) {
    Size vectors = 0;
    for (int b = 0; b < bank.band_count; ++b)
      if (const Band* direct = bank.bands[b].direct)
        vectors += DirectColumn::vectors_for(*direct, height);
    return vectors;
  }

  const Bank& bank_;
  const Grids& grids_;
  const Tile tile_;
  const int height_, rows_;
  const Scratch<PixelTaps> down_;
  const Scratch<OfBand> each_;
  const int rim_;  // of the pixels that the direct bands read
  const Size stride_;
  const Scratch<float> pixels_;
  const Scratch<Floats> planes_;
};

// `grids` need not hold the direct bands, which read the image less `offset`.
void synthesise(const Bank& bank, const Grids& grids, const Image& image, float offset, Tile tile,
                const DenseOutput& out) {
  const int height = tile.bottom - tile.top, width = tile.right - tile.left;
  const int lines_per_band = out.floats / bank.band_count;
  Columns columns(bank, grids, image, offset, tile);
  RowWriter writer(out, height, kSpan * 2 * bank.channels);
  for (int x = 0; x < width; x += kSpan) {
    const int pixels = lesser(kSpan, width - x);
    columns.start(x);
    if (out.part == Part::kComplex && !out.bypass_cache && pixels == kSpan) {
      for (int y = 0; y < height; y += kRowsPerVisit)
        for (int b = 0; b < bank.band_count; ++b)
          columns.write(b, y, lesser(kRowsPerVisit, height - y),
                        out.data + y * out.row_floats + Size(x) * out.floats, out.row_floats);
      continue;
    }
    for (int y = 0; y < height; ++y) {
      for (int b = 0; b < bank.band_count; ++b)
        columns.write(b, y, 1, writer.staged(), 0), writer.drain(lines_per_band);
      take_part(writer.staged(), bank.channels * pixels, out.part);
      writer.write(y, x, pixels, x + kSpan >= width);
    }
  }
}
