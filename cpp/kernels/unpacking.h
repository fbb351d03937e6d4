// From interleaved pictures to layers: one or three colours on black, then coverage.
#pragma once

template <int kChannels, class T>
JV_INLINE void unpack_pixels(const T* __restrict from, float scale, Size count,
                             float* __restrict to, Size layer) {
  constexpr bool kHasAlpha = kChannels % 2 == 0;
  constexpr int kColours = kChannels - kHasAlpha;
  JV_INDEPENDENT
  for (Size i = 0; i < count; ++i) {
    const float alpha = kHasAlpha ? float(from[i * kChannels + kColours]) * scale : 1.0f;
    JV_UNROLL
    for (int c = 0; c < kColours; ++c)
      to[c * layer + i] = float(from[i * kChannels + c]) * scale * alpha;
    to[kColours * layer + i] = alpha;
  }
}

// Each of `sums` has `rows` pixels in it. The last run may be short.
void average_runs(const float* __restrict sums, int width, int factor, int rows,
                  float* __restrict out) {
  const auto average = [&](int first, int end, int length) __attribute__((always_inline)) {
    for (int x = first; x < end; ++x) {
      float sum = 0;
      for (int i = 0; i < length; ++i)
        sum += sums[Size(x - first) * length + Size(first) * factor + i];
      out[x] = sum / (float(rows) * length);
    }
  };
  const int whole = width / factor;
  if (factor == 2) average(0, whole, 2);  // constants, so that these are vectorised
  else if (factor == 4) average(0, whole, 4);
  else average(0, whole, factor);
  if (width % factor) average(whole, whole + 1, width % factor);
}

// Each output pixel is the mean of factor x factor pixels, or of as many as the picture has there.
void unpack(const Picture& picture, int factor, const Layers& out) {
  const Size width = picture.width, area = Size(out.height) * out.width;
  const auto read = [&](Size first, Size count, float* to, Size layer) {
    with_pixels(picture, [&](auto* pixels, float scale) {
      with_constant<1, 4>(picture.channels, [&](auto n) {
        unpack_pixels<n.value>(pixels + first * n.value, scale, count, to, layer);
      });
    });
  };
  if (factor == 1) return read(0, area, out.data, area);
  const Size row_floats = out.count * width;
  const Scratch<float> sums(row_floats), row(row_floats);
  for (int y = 0; y < out.height; ++y) {
    const int rows = lesser(factor, picture.height - y * factor);
    read(y * factor * width, width, sums, width);
    for (int r = 1; r < rows; ++r) {
      read((y * factor + r) * width, width, row, width);
      for (Size i = 0; i < row_floats; ++i) sums[i] += row[i];
    }
    for (int c = 0; c < out.count; ++c)
      average_runs(sums + c * width, picture.width, factor, rows,
                   out.data + c * area + Size(y) * out.width);
  }
}

// Luma by ITU-R BT.601.
void weigh_colours(const float* colours, Size area, float* grey) {
  for (Size i = 0; i < area; ++i)
    grey[i] = 0.299f * colours[i] + 0.587f * colours[area + i] + 0.114f * colours[2 * area + i];
}
