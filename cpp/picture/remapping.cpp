#include "picture/remapping.h"

#include <algorithm>
#include <limits>
#include <vector>

namespace jv {
namespace {

using Channels = float __attribute__((vector_size(16)));

struct CubicTaps {  // Catmull-Rom
  Size index[4];
  Channels weight;

  CubicTaps(float at, int size) {
    at = at > 0 ? std::min(at, size - 1.0f) : 0;
    const int whole = int(at);
    const float t = at - whole;
    for (int i = 0; i < 4; ++i) index[i] = std::clamp(whole + i - 1, 0, size - 1);
    weight = Channels{0, 1, 0, 0} +
             t * (Channels{-0.5f, 0, 0.5f, 0} +
                  t * (Channels{1, -2.5f, 2, -0.5f} + t * Channels{-0.5f, 1.5f, -1.5f, 0.5f}));
  }
};

template <class T, int kChannels> void interpolate(const Picture& source, float x, float y, T* to) {
  constexpr bool kHasAlpha = kChannels % 2 == 0;
  const CubicTaps across(x, source.width), down(y, source.height);
  Channels sum = {};
  for (int r = 0; r < 4; ++r) {
    const T* row = static_cast<const T*>(source.data) + down.index[r] * source.width * kChannels;
    for (int c = 0; c < 4; ++c) {
      const T* pixel = row + across.index[c] * kChannels;
      Channels value = {1, 1, 1, 1};
      for (int i = 0; i < kChannels - kHasAlpha; ++i) value[i] = float(pixel[i]);
      const float alpha = kHasAlpha ? float(pixel[kChannels - 1]) : 1;
      sum += value * (down.weight[r] * across.weight[c] * alpha);
    }
  }
  if constexpr (kHasAlpha) {
    const float alpha = std::max(sum[kChannels - 1], 0.0f);
    sum *= alpha > 0 ? 1 / alpha : 0;
    sum[kChannels - 1] = alpha;
  }
  for (int i = 0; i < kChannels; ++i) {
    if constexpr (std::is_integral_v<T>)
      to[i] = T(std::clamp<float>(sum[i] + 0.5f, 0, std::numeric_limits<T>::max()));
    else to[i] = sum[i];
  }
}

template <class T, int kChannels>
void remap_as(const Picture& source, const Mapping& mapping, T* out, int height, int width) {
  const auto node_at = [](int pixel, int pixels, int nodes) {
    const float at = float(pixel) * (nodes - 1) / std::max(pixels - 1, 1);
    const int before = std::min(int(at), nodes - 2);
    return std::pair(before, at - before);
  };
  const Size floats = 2 * Size(mapping.columns);
  std::vector<float> row(floats);
  for (int y = 0; y < height; ++y) {
    const auto [above, down] = node_at(y, height, mapping.rows);
    const float* nodes = mapping.nodes + above * floats;
    for (Size i = 0; i < floats; ++i) row[i] = nodes[i] + down * (nodes[floats + i] - nodes[i]);
    for (int x = 0; x < width; ++x, out += kChannels) {
      const auto [left, across] = node_at(x, width, mapping.columns);
      const float* at = &row[2 * left];
      interpolate<T, kChannels>(source, at[0] + across * (at[2] - at[0]),
                                at[1] + across * (at[3] - at[1]), out);
    }
  }
}

template <class T>
void remap_as(const Picture& source, const Mapping& mapping, void* out, int height, int width) {
  void (*by_channels[])(const Picture&, const Mapping&, T*, int, int) = {
      remap_as<T, 1>, remap_as<T, 2>, remap_as<T, 3>, remap_as<T, 4>};
  by_channels[source.channels - 1](source, mapping, static_cast<T*>(out), height, width);
}

}  // namespace

void remap(const Picture& source, const Mapping& mapping, void* out, int height, int width) {
  switch (source.pixel) {
    case Pixel::kUint8:
      return remap_as<uint8_t>(source, mapping, out, height, width);
    case Pixel::kUint16:
      return remap_as<uint16_t>(source, mapping, out, height, width);
    case Pixel::kFloat32:
      return remap_as<float>(source, mapping, out, height, width);
    case Pixel::kFloat64:
      return remap_as<double>(source, mapping, out, height, width);
  }
}

}  // namespace jv
