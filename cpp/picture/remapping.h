#pragma once

#include "kernels/table.h"

namespace jv {

// Where each pixel of a result lies in its source: (x, y) at nodes that are spread evenly from the
// result's first pixel to its last, at least two along each axis.
struct Mapping {
  const float* nodes;
  int rows, columns;
};

// Fills `out`, which has the source's pixel type and channels, by bicubic interpolation. The
// source's edges are continued, and colour that alpha hides has no say.
void remap(const Picture& source, const Mapping& mapping, void* out, int height, int width);

}  // namespace jv
