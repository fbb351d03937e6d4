// Separates one object from a plain or still backdrop.
#pragma once

#include "kernels/table.h"

namespace jv {

// Puts the colours of `layers` on black and writes the last layer, the object's coverage. `plate`
// is null or a picture of the empty backdrop. Returns the share of the pixels that is object.
float segment(const Layers& layers, const float* plate);

}  // namespace jv
