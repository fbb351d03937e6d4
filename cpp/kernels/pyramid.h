// A frame as floats at halving sizes, each with a margin that continues its edges.
#pragma once

JV_INLINE void extend_row(float* row, int width) {
  const Floats left = splat(row[0]), right = splat(row[width - 1]);
  for (int x = 0; x < kPlaneMargin; x += kLanes)
    store(row - kPlaneMargin + x, left), store(row + width + x, right);
}

void extend_rows(const Plane& plane) {
  float* top = plane.origin - kPlaneMargin;
  float* bottom = top + (plane.height - 1) * plane.stride;
  for (int y = 1; y <= kPlaneMargin; ++y) {
    __builtin_memcpy(top - y * plane.stride, top, plane.stride * sizeof(float));
    __builtin_memcpy(bottom + y * plane.stride, bottom, plane.stride * sizeof(float));
  }
}

// Returns the pixels' range, which is not finite if one of them is not.
float fill_plane(const Image& image, const Plane& plane) {
  Floats low = splat(__builtin_inff()), high = -low, zero{};
  with_pixels(image, [&](auto* pixels, float scale) {
    for (int y = 0; y < image.height; ++y) {
      float* row = plane.origin + y * plane.stride;
      const auto* from = pixels + Size(y) * image.width;
      int x = 0;
      for (; x + kLanes <= image.width; x += kLanes) store(row + x, load_pixels(from + x) * scale);
      for (; x < image.width; ++x) row[x] = float(from[x]) * scale;
      extend_row(row, image.width);
      Floats row_low = low, row_high = high, row_zero{};
      for (x = 0; x < image.width; x += kLanes) {
        const Floats v = load(row + x);
        row_low = lesser(row_low, v), row_high = greater(row_high, v), row_zero += v - v;
      }
      low = row_low, high = row_high, zero += row_zero;
    }
  });
  extend_rows(plane);
  for (int i = 1; i < kLanes; ++i)
    low[0] = lesser(low[0], low[i]), high[0] = greater(high[0], high[i]);
  return high[0] - low[0] + sum_lanes(zero);
}

// By the binomial filter 1 4 6 4 1: pixel x of `half` lies on pixel 2 x of `whole`.
void halve_plane(const Plane& whole, const Plane& half) {
  const Scratch<float> line(whole.width + 6 * kLanes);
  const Size s = whole.stride;
  for (int y = 0; y < half.height; ++y) {
    const float* from = whole.origin + 2 * y * s - kLanes;
    for (int x = 0; x < whole.width + 2 + kLanes; x += kLanes, from += kLanes)
      store(line + x, load(from - 2 * s) + load(from + 2 * s) +
                          4 * (load(from - s) + load(from + s)) + 6 * load(from));
    float* row = half.origin + y * half.stride;
    for (int x = 0; x < half.width; x += kLanes) {
      const auto across = [&](const float* at) {
        return load(at - 2) + load(at + 2) + 4 * (load(at - 1) + load(at + 1)) + 6 * load(at);
      };
      const float* at = line + kLanes + 2 * x;
      store(row + x,
            shuffle<lane::every_second<0>>(across(at), across(at + kLanes)) * (1.0f / 256));
    }
    extend_row(row, half.width);
  }
  extend_rows(half);
}
