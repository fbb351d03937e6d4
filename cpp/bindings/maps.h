// Cameras, textures and points, as the bindings of models take them.
#pragma once

#include "bindings/arrays.h"
#include "model/space.h"

namespace jv {

inline Screen as_screen(const Array<float>& matrices) {
  require_shape(matrices, {3, 4, 4}, "screen");
  Screen screen;
  std::memcpy(&screen, matrices.data(), sizeof screen);
  return screen;
}

inline void require_map(const py::array& values) {
  constexpr py::ssize_t kLongest = 16384;  // float32 coordinates stay exact enough to index with
  for (int axis : {0, 1})
    require(values.shape(axis) >= 2 && values.shape(axis) <= kLongest,
            "a map's sides must be 2 to 16384");
}

inline Texture as_texture(const Array<uint8_t>& texels) {
  require_shape(texels, {kAny, kAny, 4}, "texture");
  require_map(texels);
  require(reinterpret_cast<uintptr_t>(texels.data()) % 4 == 0, "a texture must be aligned");
  return {reinterpret_cast<const uint32_t*>(texels.data()), int(texels.shape(0)),
          int(texels.shape(1))};
}

// Each with its texels, its matrix, its weight, and whether it is spare.
using SourceList = std::vector<std::tuple<Array<uint8_t>, Array<float>, float, bool>>;

inline std::vector<Source> as_sources(const SourceList& list) {
  std::vector<Source> sources;
  for (const auto& [texels, matrix, weight, is_spare] : list) {
    require_shape(matrix, {4, 4}, "matrix");
    sources.push_back({as_texture(texels), {}, weight, is_spare});
    std::memcpy(sources.back().from_screen, matrix.data(), matrix.nbytes());
  }
  return sources;
}

inline Array<float> as_array(const std::vector<Point>& points) {
  return Array<float>({Size(points.size()), Size(3)},
                      reinterpret_cast<const float*>(points.data()));
}

}  // namespace jv
