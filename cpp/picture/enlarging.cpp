#include "picture/enlarging.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "picture/segmentation.h"
#include "runtime/dispatch.h"

namespace jv {
namespace {

using Colour = std::array<float, 3>;

Colour colour_at(const Layers& layers, int x, int y) {
  Colour colour = {};
  for (int c = 0; c < layers.count - 1; ++c)
    colour[c] = layers.data[(Size(c) * layers.height + y) * layers.width + x];
  return colour;
}

float difference(const Colour& a, const Colour& b) {
  return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
}

struct Surroundings {
  int backdrop_cells = 0, object_cells = 0;
  Colour backdrop = {};  // the mean of the former
  float contrast = 0;    // between that and the latter, at most
};

Surroundings look_around(const Layers& small, const float* coverage, int x, int y) {
  Surroundings around;
  const auto each = [&](auto visit) {
    for (int v = std::max(y - 1, 0); v <= std::min(y + 1, small.height - 1); ++v)
      for (int u = std::max(x - 1, 0); u <= std::min(x + 1, small.width - 1); ++u)
        visit(coverage[Size(v) * small.width + u] > 0, colour_at(small, u, v));
  };
  each([&](bool object, const Colour& colour) {
    ++(object ? around.object_cells : around.backdrop_cells);
    for (int c = 0; c < 3 && !object; ++c)
      around.backdrop[c] += (colour[c] - around.backdrop[c]) / around.backdrop_cells;
  });
  if (around.object_cells && around.backdrop_cells)
    each([&](bool, const Colour& colour) {
      around.contrast = std::max(around.contrast, difference(colour, around.backdrop));
    });
  return around;
}

}  // namespace

void mark_from_reduced(const Layers& layers, int factor, float tolerance, uint8_t* object) {
  const int height = (layers.height + factor - 1) / factor,
            width = (layers.width + factor - 1) / factor;
  const Size area = Size(height) * width;
  std::vector<float> colours((layers.count + 1) * area);
  for (int c = 0; c < layers.count - 1; ++c) {
    const Picture plane = {layers.data + Size(c) * layers.height * layers.width, Pixel::kFloat32,
                           layers.height, layers.width, 1};
    kernels().unpack(plane, factor, {colours.data() + c * area, 2, height, width});
  }
  std::vector<float> isolated = colours;
  segment({isolated.data(), layers.count, height, width}, nullptr);
  const Layers small = {colours.data(), layers.count, height, width};
  const float* coverage = isolated.data() + (layers.count - 1) * area;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const Surroundings around = look_around(small, coverage, x, y);
      const bool inside = coverage[Size(y) * width + x] > 0;
      // Where object and backdrop are alike, the reduced picture's word stands.
      const bool has_edge = around.contrast > 2 * tolerance;
      for (int v = y * factor; v < std::min((y + 1) * factor, layers.height); ++v)
        for (int u = x * factor; u < std::min((x + 1) * factor, layers.width); ++u)
          object[Size(v) * layers.width + u] =
              has_edge ? difference(colour_at(layers, u, v), around.backdrop) >
                             std::max(tolerance, 0.2f * around.contrast)
                       : inside;
    }
  }
}

}  // namespace jv
