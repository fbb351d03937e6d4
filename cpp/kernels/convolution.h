// Convolution with any complex filters, a tile at a time, by overlap-save.
//
// A spectrum is [rows / kLanes][columns] with the lanes along y, and both axes in slot order. Going
// back, x comes first, so that only the columns which the tile keeps are transformed along y.
#pragma once

// Lane j of to(i) becomes lane i of from(j).
template <class From, class To> JV_INLINE void transpose_complex(From from, To to) {
  const auto move = [&](Floats Complex::* part) __attribute__((always_inline)) {
    Floats rows[kLanes];
    JV_UNROLL
    for (int i = 0; i < kLanes; ++i) rows[i] = from(i).*part;
    transpose(rows);
    JV_UNROLL
    for (int i = 0; i < kLanes; ++i) to(i).*part = rows[i];
  };
  move(&Complex::re), move(&Complex::im);
}

// Of a [rows][columns] picture; `imaginary` may be null. `work` holds the longer axis.
void take_spectrum(const Fourier& down, const Fourier& across, const float* real,
                   const float* imaginary, float* work, float* spectrum) {
  Complex *const line = (Complex*)work, *const out = (Complex*)spectrum;
  const Size columns = across.length;
  for (int x = 0; x < columns; x += kLanes) {
    for (int y = 0; y < down.length; ++y)
      line[down.slot[y]] = {load(real + y * columns + x),
                            imaginary ? -load(imaginary + y * columns + x) : Floats{}};
    fourier(down, line);
    for (int y = 0; y < down.length; y += kLanes)
      transpose_complex(
          [&](int i) -> Complex& { return line[down.in_slot[y + i]]; },
          [&](int i) -> Complex& { return out[y / kLanes * columns + across.slot[x + i]]; });
  }
  for (Complex* row = out; row < out + down.length / kLanes * columns; row += columns) {
    begin_fourier(across, line, [row](int slot) { return row[slot]; });
    finish_fourier(across, line);
    for (int x = 0; x < columns; ++x) row[across.slot[x]] = conjugate(line[x]);
  }
}

// One filter's responses in `strips` strips of kLanes columns, which are `pitch` apart.
void filter_tile(const Convolution& plan, const Complex* spectrum, const Complex* gains, int strips,
                 Size pitch, Complex* line, Complex* plane) {
  const int columns = plan.across.length;
  for (int y = 0; y < plan.down.length; y += kLanes, spectrum += columns, gains += columns) {
    begin_fourier(plan.across, line, [=](int slot) { return spectrum[slot] * gains[slot]; });
    finish_fourier(plan.across, line);
    for (int s = 0; s < strips; ++s)
      transpose_complex([&](int i) -> Complex& { return line[s * kLanes + i]; },
                        [&](int i) -> Complex& { return plane[s * pitch + y + i]; });
  }
  for (int s = 0; s < strips; ++s) fourier(plan.down, plane + s * pitch);
}

// kLanes pixels with their channels last. `planes` has a filter's responses every `pitch` values.
template <bool kMagnitude>
JV_INLINE void interleave(const Complex* planes, Size pitch, int floats, float* pixels) {
  // From the last vector on, whose spare lanes the others then overwrite.
  for (int first = (floats - 1) / kLanes * kLanes; first >= 0; first -= kLanes) {
    Floats rows[kLanes];
    JV_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      const Complex& z = planes[(kMagnitude ? first + i : first / 2 + i / 2) * pitch];
      if (first + i >= floats) rows[i] = Floats{};
      else rows[i] = kMagnitude ? square_root(norm(z)) : i % 2 ? z.im : z.re;
    }
    transpose(rows);
    JV_UNROLL
    for (int i = 0; i < kLanes; ++i) store(pixels + i * floats + first, rows[i]);
  }
}

void convolve(const Convolution& plan, const Image& image, float offset, Tile tile,
              const DenseOutput& out) {
  const int rows = plan.down.length, columns = plan.across.length;
  const int height = tile.bottom - tile.top, width = tile.right - tile.left;
  const int strips = (width + kLanes - 1) / kLanes;
  const Size area = Size(rows) / kLanes * columns;
  const Size strip_pitch = rows + 1, plane_pitch = (strips * strip_pitch) | 1;  // spread over sets
  const Scratch<Complex> spectrum(area), line(greater(rows, columns));
  const Scratch<Complex> planes(greater(plan.filters * plane_pitch, area / 2));
  float* const pixels = (float*)&planes[0];
  with_pixels(image, [&](auto* source, float scale) {
    for (Size y = 0; y < rows; ++y)
      read_row(image, source, scale, tile.top - plan.radius_y + y, tile.left - plan.radius_x,
               columns, offset, [&](int x) { return pixels + y * columns + x; });
  });
  take_spectrum(plan.down, plan.across, pixels, nullptr, (float*)&line[0], (float*)&spectrum[0]);
  for (int f = 0; f < plan.filters; ++f)
    filter_tile(plan, spectrum, (const Complex*)plan.gains + f * area, strips, strip_pitch, line,
                planes + f * plane_pitch);

  RowWriter writer(out, height, kLanes * out.floats);
  for (int s = 0; s < strips; ++s)
    for (int y = 0; y < height; ++y) {
      const Complex* from = planes + s * strip_pitch + y;
      if (out.part == Part::kMagnitude)
        interleave<true>(from, plane_pitch, out.floats, writer.staged());
      else interleave<false>(from, plane_pitch, out.floats, writer.staged());
      writer.write(y, s * kLanes, lesser(kLanes, width - s * kLanes), s + 1 == strips);
    }
}
