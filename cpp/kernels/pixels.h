// Reading images of any pixel type as floats, with their borders extended as scipy.ndimage does.
#pragma once

// The index inside [0, n) that stands for i, or -1 where the border is constant.
JV_INLINE int source_index(Size i, int n, Border border) {
  if (i >= 0 && i < n) return int(i);
  if (border == Border::kConstant) return -1;
  if (border == Border::kNearest || n == 1) return i < 0 ? 0 : n - 1;
  const int skipped = border == Border::kMirror;  // the edge is not repeated
  const Size period = border == Border::kWrap ? n : 2 * Size(n - skipped);
  if (i < -period || i >= period) i %= period;
  if (i < 0) i += period;
  return int(i < n ? i : period - 1 + skipped - i);
}

// Calls f(pixels, scale), where scale brings integer types to [0, 1].
template <class Source, class F> JV_INLINE void with_pixels(const Source& image, F&& f) {
  switch (image.pixel) {
    case Pixel::kUint8:
      return f((const uint8_t*)image.data, 1.0f / 255);
    case Pixel::kUint16:
      return f((const uint16_t*)image.data, 1.0f / 65535);
    case Pixel::kFloat32:
      return f((const float*)image.data, 1.0f);
    case Pixel::kFloat64:
      return f((const double*)image.data, 1.0f);
  }
}

template <class T> JV_INLINE Floats load_pixels(const T* from) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 1)
    return to_floats((Ints)_mm512_maskz_cvtepu8_epi32(0xffff, load<__m128i>(from)));
  if constexpr (sizeof(T) == 2)
    return to_floats((Ints)_mm512_maskz_cvtepu16_epi32(0xffff, load<__m256i>(from)));
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 1)
    return to_floats((Ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i*)from)));
  if constexpr (sizeof(T) == 2) return to_floats((Ints)_mm256_cvtepu16_epi32(load<__m128i>(from)));
#endif
  if constexpr (sizeof(T) == 4) return load(from);
  Floats v{};
  JV_UNROLL
  for (int i = 0; i < kLanes; ++i) v[i] = float(from[i]);
  return v;
}

// The mean, and whether every pixel is finite.
bool survey(const Image& image, float* mean) {
  double total = 0;
  const Size count = Size(image.height) * image.width;
  with_pixels(image, [&](auto* pixels, float scale) {
    constexpr int kChains = 8, kStep = kChains * kLanes, kRun = 64 * kStep;
    Size i = 0;
    while (i + kStep <= count) {
      Floats sums[kChains] = {};
      for (const Size end = lesser(i + kRun, count); i + kStep <= end; i += kStep) JV_UNROLL
      for (int c = 0; c < kChains; ++c) sums[c] += load_pixels(pixels + i + c * kLanes);
      JV_UNROLL
      for (int c = 1; c < kChains; ++c) sums[0] += sums[c];
      total += sum_lanes(sums[0]);
    }
    for (; i < count; ++i) total += float(pixels[i]);
    *mean = float(total / double(count) * scale);
  });
  return __builtin_isfinite(total);
}

template <class T> Floats gather_pixels(const Image& image, const T* row, Size left) {
  float values[kLanes];
  for (int j = 0; j < kLanes; ++j) {
    const int column = source_index(left + j, image.width, image.border_x);
    values[j] = column < 0 ? 0 : float(row[column]);
  }
  return load(values);
}

// Writes I(y, left + i) - offset for i < count, a multiple of kLanes; place(i) says where.
template <class T, class Place>
JV_INLINE void read_row(const Image& image, const T* pixels, float scale, Size y, Size left,
                        int count, float offset, Place place) {
  const int source = source_index(y, image.height, image.border_y);
  const T* row = pixels + Size(greater(source, 0)) * image.width;
  for (int i = 0; i < count; i += kLanes) {
    const Size x = left + i;
    Floats v{};
    if (source >= 0 && x >= 0 && x + kLanes <= image.width) {
      v = load_pixels(row + x);
    } else if (source >= 0 && image.border_x != Border::kConstant) {
      const int first = source_index(x, image.width, image.border_x);
      const int last = source_index(x + kLanes - 1, image.width, image.border_x);
      if (last - first == kLanes - 1) {
        v = load_pixels(row + first);
      } else if (first - last == kLanes - 1 && image.border_x != Border::kWrap) {
        v = load_pixels(row + last);
        v = shuffle<lane::flipped<kLanes - 1>>(v, v);
      } else {
        v = gather_pixels(image, row, x);
      }
    } else if (source >= 0 && x > -kLanes && x < image.width) {
      v = gather_pixels(image, row, x);
    }
    store(place(i), v * scale - offset);
  }
}

void fill_strips(const Image& image, const Strips& strips, int first_row, int count) {
  const Size strip_size = Size(strips.rows) * kStripWidth;
  const int width = round_up(image.width, kStripWidth);
  with_pixels(image, [&](auto* pixels, float scale) {
    for (int row = first_row; row < first_row + count; ++row) {
      float* start = strips.data + Size(row) * kStripWidth;
      read_row(image, pixels, scale, strips.top + row, 0, width, strips.offset,
               [&](unsigned x) { return start + x / kStripWidth * strip_size + x % kStripWidth; });
    }
  });
}
