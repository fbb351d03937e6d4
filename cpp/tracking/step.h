// Finds points again in the next frame.
//
// A few scouts go first; they measure the noise, and their motions spare the others most of the
// work. Points that then fit badly try the motions of their neighbours.
#pragma once

#include <optional>
#include <vector>

#include "tracking/pursuit.h"

namespace jv {

// Without `hints`, gives nothing if the scouts fit too badly to rule out a wrong place.
std::optional<std::vector<Found>> find_points(const Frame& before, const Frame& now,
                                              const std::vector<Sought>& points, double range,
                                              const std::vector<Motion>* hints, int threads);

}  // namespace jv
