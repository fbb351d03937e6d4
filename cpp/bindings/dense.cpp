// Dense transforms, and their statistics.
#include "bindings/images.h"
#include "gabor/convolver.h"
#include "gabor/features.h"
#include "gabor/responses.h"

namespace jv {
namespace {

using Sides = std::array<int, 2>;

Part checked_part(const DenseSource& source, int part) {
  require(part >= 0 && part <= int(Part::kReal) && source.gives(Part(part)), "unsuitable part");
  return Part(part);
}

void transform_images(const DenseSource& source, const py::array& images, Borders borders, int part,
                      py::array out, int threads) {
  const Image first = first_image(images, borders);
  const Size count = images.shape(0);
  require_shape(out, {count, first.height, first.width, source.channels()}, "out");
  const Part wanted = checked_part(source, part);
  if (!(wanted == Part::kComplex ? py::isinstance<Jets>(out) : py::isinstance<Array<float>>(out)))
    throw py::type_error("out must be complex64, or float32 for a part");
  float* data = static_cast<float*>(out.mutable_data());
  WithoutGil unlocked;
  transform(source, first, count, wanted, data, threads);
}

// `weights` has one plane, or one for each image. Without `group_of`, the maxima are empty.
py::tuple features_of(const DenseSource& source, const py::array& images, Borders borders, int part,
                      const std::optional<Array<float>>& weights, Sides block,
                      const std::vector<int>& group_of, const std::vector<float>& angle_of,
                      int threads) {
  const Image first = first_image(images, borders);
  const Size count = images.shape(0), channels = source.channels();
  const Size height = first.height, width = first.width;
  require(checked_part(source, part) != Part::kComplex, "unsuitable part");
  require_sides(block[0], block[1]);
  if (weights) require_shape(*weights, {weights->shape(0) == 1 ? 1 : count, height, width}, "mask");
  require(
      group_of.empty() || (Size(group_of.size()) == channels && Size(angle_of.size()) == channels),
      "each channel needs a group and an angle");
  int groups = 0;
  for (int group : group_of) {
    require(group >= 0 && group < channels, "a group is out of range");
    groups = std::max(groups, group + 1);
  }
  const Shape blocks = {count, (height - 1) / block[0] + 1, (width - 1) / block[1] + 1, channels};
  auto mean = pooled_array<float>(blocks), variance = pooled_array<float>(blocks);
  auto maxima = pooled_array<float>({count, height, width, groups});
  auto angles = pooled_array<float>({count, height, width, groups});
  const Features all = {Part(part),
                        weights ? weights->data() : nullptr,
                        block[0],
                        block[1],
                        mean.mutable_data(),
                        variance.mutable_data(),
                        {group_of.data(), angle_of.data(), groups, width, maxima.mutable_data(),
                         angles.mutable_data()}};
  const Size weights_step = weights && weights->shape(0) > 1 ? height * width : 0;
  {
    WithoutGil unlocked;
    for_each_image(first, count, source.nanoseconds(first), threads,
                   [&](Size i, Image image, int n) {
                     Features own = all;
                     const Size moments = i * blocks[1] * blocks[2] * channels,
                                maps = i * height * width * groups;
                     own.weights += i * weights_step, own.mean += moments, own.variance += moments;
                     own.maxima.values += maps, own.maxima.angles += maps;
                     gather_features(source, image, own, n);
                   });
  }
  return py::make_tuple(mean, variance, maxima, angles);
}

Sides tile_for(Sides image, Sides radius, int filters) {
  require_sides(image[0], image[1]), require_sides(radius[0] + 1ll, radius[1] + 1ll);
  const Extent tile = best_tile({image[0], image[1]}, {radius[0], radius[1]}, filters);
  return {tile.rows, tile.columns};
}

std::shared_ptr<Convolver> make_convolver(const Array<std::complex<double>>& taps, Sides tile,
                                          bool dc_free, bool real) {
  require_shape(taps, {kAny, kAny, kAny}, "taps");
  require_sides(taps.shape(1), taps.shape(2));
  require(taps.shape(1) % 2 && taps.shape(2) % 2, "filters must have odd sides");
  return std::make_shared<Convolver>(taps.data(), int(taps.shape(0)),
                                     Extent{int(taps.shape(1) / 2), int(taps.shape(2) / 2)},
                                     Extent{tile[0], tile[1]}, dc_free, real);
}

}  // namespace

void bind_dense(py::module_& m) {
  py::class_<DenseSource, std::shared_ptr<DenseSource>>(m, "DenseSource")
      .def("transform", &transform_images, "images"_a, "borders"_a, "part"_a, "out"_a.noconvert(),
           "threads"_a)
      .def("features", &features_of, "images"_a, "borders"_a, "part"_a, "weights"_a, "block"_a,
           "group_of"_a, "angle_of"_a, "threads"_a);
  py::class_<Synthesiser, DenseSource, std::shared_ptr<Synthesiser>>(m, "Synthesiser")
      .def(py::init<std::shared_ptr<Plan>>(), "plan"_a.none(false));
  py::class_<Convolver, DenseSource, std::shared_ptr<Convolver>>(m, "Convolver")
      .def(py::init(&make_convolver), "taps"_a, "tile"_a, "dc_free"_a, "real"_a);
  m.def("best_tile", &tile_for, "image"_a, "radius"_a, "filters"_a);
}

}  // namespace jv
