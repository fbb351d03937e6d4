// Grey images and jets, as the Gabor bindings take them.
#pragma once

#include "bindings/arrays.h"

namespace jv {

using Jets = Array<std::complex<float>>;
using Borders = std::array<int, 2>;  // of the y and the x axis

inline const float* floats(const Jets& jets) { return reinterpret_cast<const float*>(jets.data()); }
inline float* floats(Jets& jets) { return reinterpret_cast<float*>(jets.mutable_data()); }

// The first image of a (count, height, width) array.
inline Image first_image(const py::array& array, Borders borders) {
  require_shape(array, {kAny, kAny, kAny}, "image");
  require_sides(array.shape(1), array.shape(2));
  for (int border : borders)
    require(border >= 0 && border <= int(Border::kNearest), "unknown border");
  return {array.data(),        pixel_type(array),  int(array.shape(1)),
          int(array.shape(2)), Border(borders[0]), Border(borders[1])};
}

}  // namespace jv
