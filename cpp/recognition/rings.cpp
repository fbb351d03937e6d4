#include "recognition/rings.h"

#include <algorithm>
#include <cmath>

namespace jv {

Rings::Rings(int rings, int angles, int colour_channels)
    : rings_(rings),
      angles_(angles),
      levels_(Size(kRingDirections + kShades + colour_channels) * rings * 2 * angles) {
  for (int radius = 1; radius <= rings; ++radius) {
    for (int a = 0; a < angles; ++a) {
      const double angle = 2 * M_PI * a / angles;
      steps_.push_back({int(std::lround(radius * std::cos(angle))),
                        int(std::lround(radius * std::sin(angle))),
                        2 * a * kEdgeDirections / angles});
    }
  }
}

const int16_t* Rings::around(const CellMaps& maps, int x, int y) {
  const Size plane = Size(rings_) * 2 * angles_;
  const Step* step = steps_.data();
  for (int ring = 0; ring < rings_; ++ring) {
    for (int a = 0; a < angles_; ++a, ++step) {
      const Size cell = Size(std::clamp(y + step->y, 0, maps.rows - 1)) * maps.columns +
                        std::clamp(x + step->x, 0, maps.columns - 1);
      const uint8_t* edges = maps.edges + cell * kEdgeDirections;
      const uint8_t* colours = maps.levels + Size(maps.colours[cell]) * maps.colour_channels;
      int16_t* out = levels_.data() + ring * 2 * angles_ + a;
      for (unsigned k = 0; k < kRingDirections; ++k, out += plane)
        *out = edges[(step->direction + 2 * k) % kEdgeDirections];
      for (int s = 0; s < kShades; ++s, out += plane) *out = maps.shades[cell * kShades + s];
      for (int c = 0; c < maps.colour_channels; ++c, out += plane) *out = colours[c];
    }
  }
  for (int16_t* ring = levels_.data(); ring < levels_.data() + size(); ring += 2 * angles_)
    std::copy_n(ring, angles_, ring + angles_);
  return levels_.data();
}

}  // namespace jv
