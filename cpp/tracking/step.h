// Finds points again in the next frame.
//
// A few scouts go first; they measure the noise, and their motions spare the others most of the
// work. Points that then fit badly try the motions of their neighbours.
#pragma once

#include <optional>
#include <vector>

#include "tracking/pursuit.h"

namespace jv {

struct Hints {  // from a search in reduced frames
  std::vector<Motion> motions;
  bool are_sure;  // the frames show the same things, however the details differ
};

// Without `hints`, gives nothing if the scouts fit too badly to rule out a wrong place.
std::optional<std::vector<Found>> find_points(const Frame& before, const Frame& now,
                                              const std::vector<Sought>& points, double range,
                                              const Hints* hints, int threads);

}  // namespace jv
