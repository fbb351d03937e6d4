// Dense correspondences between views.
#include "bindings/maps.h"

namespace jv {
namespace {

Array<float> depths_of(const Array<uint8_t>& own, const SourceList& others, float nearest,
                       float step, int labels, const Array<float>& proposed,
                       const Array<float>& still,
                       std::array<float, sizeof(StereoCosts) / sizeof(float)> costs) {
  const Texture texture = as_texture(own);
  const std::vector<Source> sources = as_sources(others);
  require(!sources.empty() && sources.size() % 2 == 0, "a view needs pairs of neighbours");
  require(labels > 0 && labels <= 1024 && labels % kLabelBlock == 0, "labels is out of range");
  require(std::all_of(costs.begin(), costs.end(), [](float c) { return c >= 0 && c <= 250; }) &&
              costs[3] > 0,
          "costs are out of range");
  require_shape(proposed, {texture.height, texture.width}, "proposed");
  require_shape(still, {texture.height, texture.width}, "still");
  Stereo stereo = {texture, sources.data(),  int(sources.size()), labels, nearest,
                   step,    proposed.data(), still.data(),        {}};
  std::memcpy(&stereo.costs, costs.data(), sizeof costs);
  Array<float> depths({texture.height, texture.width});
  float* out = depths.mutable_data();
  {
    WithoutGil unlocked;
    kernels().match_depths(stereo, out);
  }
  return depths;
}

Array<float> corrected(const Array<uint8_t>& own, const Array<uint8_t>& other,
                       const Array<float>& places, float stiffness, int warps,
                       Array<float> correction) {
  const Texture texture = as_texture(own), target = as_texture(other);
  require_shape(places, {2, texture.height, texture.width}, "places");
  require_shape(correction, {2, texture.height, texture.width}, "correction");
  Array<float> mismatch({texture.height, texture.width});
  float *shifts = correction.mutable_data(), *out = mismatch.mutable_data();
  {
    WithoutGil unlocked;
    kernels().correct_flow(texture, target, places.data(), stiffness, warps, shifts, out);
  }
  return mismatch;
}

}  // namespace

void bind_matching(py::module_& m) {
  m.def("match_depths", &depths_of, "own"_a, "others"_a, "nearest"_a, "step"_a, "labels"_a,
        "proposed"_a, "still"_a, "costs"_a);
  m.def("correct_flow", &corrected, "own"_a, "other"_a, "places"_a, "stiffness"_a, "warps"_a,
        "correction"_a.noconvert());
}

}  // namespace jv
