// A picture's edges and colours in rings around a place; see kernels/sighting.h.
#pragma once

#include <vector>

#include "kernels/table.h"

namespace jv {

constexpr int kRingDirections = kEdgeDirections / 2;  // counted from the radius
constexpr int kShades = 2;  // how much lighter and how much darker a cell is than those around it

struct CellMaps {
  const uint8_t* edges;     // [rows][columns][kEdgeDirections]
  const uint8_t* shades;    // [rows][columns][kShades]
  const uint16_t* colours;  // [rows][columns]: rows of `levels`
  const uint8_t* levels;    // [colours][colour_channels]
  int rows, columns, colour_channels;
};

// [channel][ring][2 * angles]: each ring twice over. Ring r has the radius r + 1, and angles run
// from +x towards +y. The channels are those of the edges, the shades and the colours.
class Rings {
 public:
  Rings(int rings, int angles, int colour_channels);

  // Beyond the maps, their edges are continued.
  const int16_t* around(const CellMaps& maps, int x, int y);
  Size size() const { return levels_.size(); }

 private:
  struct Step {
    int x, y, direction;
  };
  int rings_, angles_;
  std::vector<Step> steps_;
  std::vector<int16_t> levels_;
};

}  // namespace jv
