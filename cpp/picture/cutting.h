// Crops and scales layers with the cubic filter of Keys, widened where it shrinks.
#pragma once

#include "kernels/table.h"

namespace jv {

struct Cut {
  double left, top, zoom;  // the corner is in pixel edges
  bool continued;          // whether the picture's edges go on beyond it; else it is 0 there
};

void cut(const Layers& picture, Cut window, const Layers& out);

}  // namespace jv
