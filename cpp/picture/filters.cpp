#include "picture/filters.h"

#include <algorithm>
#include <vector>

#include "runtime/memory.h"

namespace jv {
namespace {

void blur_row(const float* from, int width, float* to) {
  const int last = width - 1;
  for (int x = 1; x < last; ++x) to[x] = (from[x - 1] + from[x + 1] + 2 * from[x]) / 4;
  to[0] = (3 * from[0] + from[std::min(1, last)]) / 4;
  to[last] = (3 * from[last] + from[std::max(last - 1, 0)]) / 4;
}

// Of each 2 x 2 pixels.
void sum_up(const float* plane, int height, int width, float* sums) {
  const int half = (width + 1) / 2;
  std::fill_n(sums, Size(half) * ((height + 1) / 2), 0.0f);
  for (int y = 0; y < height; ++y, plane += width) {
    float* row = sums + Size(y / 2) * half;
    for (int x = 0; x < width / 2; ++x) row[x] += plane[2 * x] + plane[2 * x + 1];
    if (width % 2) row[half - 1] += plane[width - 1];
  }
}

}  // namespace

void blur(float* plane, int height, int width) {
  std::vector<float> memory(3 * Size(width));
  const auto blurred = [&](int y) {
    return memory.data() + Size(std::clamp(y, 0, height - 1) % 3) * width;
  };
  blur_row(plane, width, blurred(0));
  for (int y = 0; y < height; ++y, plane += width) {
    if (y + 1 < height) blur_row(plane + width, width, blurred(y + 1));
    const float *above = blurred(y - 1), *own = blurred(y), *below = blurred(y + 1);
    for (int x = 0; x < width; ++x) plane[x] = (above[x] + below[x] + 2 * own[x]) / 4;
  }
}

void fill_in(float* planes, int count, const float* weight, int height, int width) {
  constexpr float kEnough = 0.3f;
  const Size area = Size(height) * width;
  if (area == 1) {
    for (int p = 0; p < count; ++p) planes[p] /= std::max(*weight, 1e-12f);
    return;
  }
  const int rows = (height + 1) / 2, columns = (width + 1) / 2;
  const Size small = Size(rows) * columns;
  const auto coarse = make_buffer<float>((count + 1) * small), enlarged = make_buffer<float>(area);
  for (int p = 0; p <= count; ++p)
    sum_up(p < count ? planes + p * area : weight, height, width, &coarse[p * small]);
  fill_in(coarse.get(), count, &coarse[count * small], rows, columns);
  for (int p = 0; p < count; ++p, planes += area) {
    for (int y = 0; y < height; ++y) {
      const float* from = &coarse[p * small + Size(y / 2) * columns];
      float* to = &enlarged[Size(y) * width];
      for (int x = 0; x < width / 2; ++x) to[2 * x] = to[2 * x + 1] = from[x];
      to[width - 1] = from[columns - 1];
    }
    blur(enlarged.get(), height, width);
    for (Size i = 0; i < area; ++i) {
      const float total = weight[i] < kEnough ? kEnough : weight[i];
      planes[i] = (planes[i] + (total - weight[i]) * enlarged[i]) / total;
    }
  }
}

void lift_object(const uint8_t* seen, const uint8_t* behind, int height, int width,
                 float sharpening, uint8_t* out) {
  const Size area = Size(height) * width;
  const auto planes = make_buffer<float>(4 * area);
  float* spare = &planes[3 * area];
  for (Size i = 0; i < area; ++i) {
    const float coverage = seen[4 * i + 3] * (1 / 255.0f);
    for (int c = 0; c < 3; ++c)
      planes[c * area + i] = (seen[4 * i + c] - (1 - coverage) * behind[3 * i + c]) * coverage;
    spare[i] = coverage * coverage;
  }
  fill_in(planes.get(), 3, spare, height, width);
  for (int c = 0; c < 3; ++c) {
    const float* own = &planes[c * area];
    std::copy_n(own, area, spare);
    blur(spare, height, width);
    for (Size i = 0; i < area; ++i)
      out[3 * i + c] = std::clamp(int(own[i] + sharpening * (own[i] - spare[i]) + 0.5f), 0, 255);
  }
}

}  // namespace jv
