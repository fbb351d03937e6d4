// Jets of any wavelets by direct sums, J(x) = sum over pixels u of I(u) psi(x - u), over a
// rectangle about the nearest pixel. The envelope need not be separable; the wave always is.
#pragma once

struct ColumnSums {  // of values times the wave, and of the plain values
  Complex waved;
  Floats plain;
  JV_INLINE void add(Floats values, float cosine, float sine) {
    waved.re += values * cosine, waved.im += values * sine, plain += values;
  }
  JV_INLINE void add(const ColumnSums& other, Complex wave) {
    waved = waved + other.waved * wave, plain += other.plain;
  }
};

// `waves` has room for two values per row.
template <bool kDcFree, bool kByProducts>
JV_INLINE void sum_wavelet(const Wavelet& w, const Patch& patch, float* waves, float* jet) {
  const int rows = 2 * w.radius_y + 1;
  float *const cosines = waves, *const sines = waves + round_up(rows, kLanes);
  for (int r = 0; r < rows; r += kLanes) {
    const Complex wave = rotation((patch.dy - to_floats(lane_numbers() + r - w.radius_y)) * w.ky);
    store(cosines + r, wave.re), store(sines + r, wave.im);
  }
  [[maybe_unused]] const Floats ratios_ratio = exponential(splat(2 * w.yy));
  ColumnSums picture = {}, flat = {};
  for (int left = -w.radius_x; left <= w.radius_x; left += kLanes) {
    const Floats x = patch.dx - to_floats(lesser(lane_numbers() + left, Ints{} + w.radius_x));
    const Floats square = w.xx * x * x, mixed = w.xy * x;
    const float* pixels = patch.centre - w.radius_y * patch.stride + left;
    ColumnSums picture_columns = {}, flat_columns = {};
    float y = patch.dy + w.radius_y;
    Floats envelope = exponential(square + y * (mixed + y * w.yy));
    Floats ratio = exponential((1 - 2 * y) * w.yy - mixed);  // to the next row's
    for (int r = 0; r < rows; ++r, pixels += patch.stride) {
      picture_columns.add(envelope * (load(pixels) - patch.level), cosines[r], sines[r]);
      if (kDcFree) flat_columns.add(envelope, cosines[r], sines[r]);
      if constexpr (kByProducts) envelope *= ratio, ratio *= ratios_ratio;
      else --y, envelope = exponential(square + y * (mixed + y * w.yy));
    }
    const Floats counts = lane_numbers() + left <= w.radius_x ? splat(1) : Floats{};
    const Complex turn = rotation(x * w.kx), wave = {turn.re * counts, turn.im * counts};
    picture_columns.plain *= counts, flat_columns.plain *= counts;
    picture.add(picture_columns, wave), flat.add(flat_columns, wave);
  }
  const float mean = kDcFree ? sum_lanes(picture.plain) / sum_lanes(flat.plain) : 0;
  const Complex total = picture.waved - flat.waved * mean;
  const float re = sum_lanes(total.re), im = sum_lanes(total.im);
  jet[0] = re * w.peak[0] - im * w.peak[1], jet[1] = re * w.peak[1] + im * w.peak[0];
}

// Whether each row's envelope can come from the last by products, without leaving float32's range
// or gathering rounding errors.
JV_INLINE bool allows_products(const Wavelet& w) {
  const float x = w.radius_x + 1, y = w.radius_y + 1;
  return w.radius_y <= 24 && __builtin_fabsf(w.xy) * x * y - w.xx * x * x - w.yy * y * y < 65;
}

// Points must be finite and within 2^40 of the origin.
void sum_wavelets(const Wavelets& wavelets, const Image& image, const double* points, Size count,
                  float* jets) {
  int radius_x = 0, radius_y = 0;
  for (int j = 0; j < wavelets.count; ++j) {
    radius_x = greater(radius_x, wavelets.each[j].radius_x);
    radius_y = greater(radius_y, wavelets.each[j].radius_y);
  }
  const int rows = 2 * radius_y + 1, columns = round_up(2 * radius_x + kLanes, kLanes);
  const Scratch<float> pixels(Size(rows) * columns), waves(2 * round_up(rows, kLanes));
  for (; count--; points += 2) {
    const Size x = __builtin_llrint(points[0]), y = __builtin_llrint(points[1]);
    with_pixels(image, [&](auto* source, float scale) {
      for (Size r = 0; r < rows; ++r)
        read_row(image, source, scale, y - radius_y + r, x - radius_x, columns, 0,
                 [&](int i) { return pixels + r * columns + i; });
    });
    const float* centre = pixels + Size(radius_y) * columns + radius_x;
    const Patch patch = {centre, columns, float(points[0] - double(x)),
                         float(points[1] - double(y)), wavelets.dc_free ? *centre : 0};
    for (int j = 0; j < wavelets.count; ++j, jets += 2)
      with_constant<0, 3>(2 * wavelets.dc_free + allows_products(wavelets.each[j]), [&](auto kind) {
        sum_wavelet<kind.value / 2, kind.value % 2>(wavelets.each[j], patch, waves, jets);
      });
  }
}
