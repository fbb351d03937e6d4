// Fitting cameras.
#include "bindings/arrays.h"
#include "calibration/triangulation.h"

namespace jv {
namespace {

// G groups of N points, each group in its own L frames. Without `slopes`, the last three results
// are empty.
py::tuple triangulate(const Array<double>& points, const Array<double>& weights,
                      const Array<double>& cameras, const std::optional<Array<double>>& slopes,
                      double robust_scale) {
  require_shape(weights, {kAny, kAny, kAny}, "weights");
  const Size groups = weights.shape(0), count = weights.shape(1), length = weights.shape(2);
  require(length >= 2 && length < 1 << 16, "tracks are too short or too long");
  require_shape(points, {groups, count, length, 2}, "points");
  require_shape(cameras, {groups, length, 3, 4}, "cameras");
  if (slopes) require_shape(*slopes, {groups, length, kUnknowns, 3, 4}, "slopes");
  const Size wanted = slopes ? groups : 0, size = length * kUnknowns;
  Array<double> world({groups, count, Size(3)}), misses({groups, count}), trust({groups, count});
  Array<double> blocks(Shape{wanted, length, kUnknowns, kUnknowns}), gradients({wanted, size});
  auto coupling = pooled_array<double>({wanted, 3 * count, size});
  std::fill_n(blocks.mutable_data(), blocks.size(), 0.0);
  std::fill_n(gradients.mutable_data(), gradients.size(), 0.0);
  const auto matrices = [](const double* at) { return reinterpret_cast<const Projection*>(at); };
  TrackedPoint point{int(length)};
  for (Size g = 0; g < groups; ++g) {
    for (Size n = 0; n < count; ++n) {
      point.triangulate(matrices(cameras.data(g)), points.data(g, n), weights.data(g, n),
                        robust_scale);
      std::copy_n(point.world().data(), 3, world.mutable_data(g, n));
      misses.mutable_at(g, n) = point.miss(weights.data(g, n));
      trust.mutable_at(g, n) = point.weight_in(1);
      if (slopes)
        point.add_to(matrices(slopes->data(g)), blocks.mutable_data(g), gradients.mutable_data(g),
                     coupling.mutable_data(g, 3 * n));
    }
  }
  return py::make_tuple(world, misses, trust, blocks, gradients, coupling);
}

}  // namespace

void bind_calibration(py::module_& m) {
  m.def("triangulate", &triangulate, "points"_a, "weights"_a, "cameras"_a, "slopes"_a,
        "robust_scale"_a);
}

}  // namespace jv
