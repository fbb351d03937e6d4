// Interpolation and E, through the kernels that numba has compiled.
#include "bindings/images.h"
#include "experiment/scoring.h"

namespace jv {
namespace {

using Drawings = std::vector<std::shared_ptr<Framed>>;

JitKernels make_jit(uintptr_t positions, uintptr_t blend, uintptr_t summarise, uintptr_t error) {
  require(positions && blend && summarise && error, "a compiled kernel is missing");
  return {{positions}, {blend}, {summarise}, {error}};
}

Framing checked_framing(Size height, Size width, int max_shift) {
  require_sides(height, width);
  require(max_shift >= 0 && max_shift <= 1024, "max_shift is out of range");
  return {int(height), int(width), max_shift};
}

template <class T> std::vector<const T*> parts_of(const T* data, Size count, Size each) {
  std::vector<const T*> parts;
  for (Size i = 0; i < count; ++i) parts.push_back(data + i * each);
  return parts;
}

py::object positions_of(const JitKernels& jit, const Array<double>& points,
                        const Array<double>& cameras, const Array<double>& weights) {
  require_shape(points, {kAny, kAny, 2}, "points");
  const Size samples = points.shape(0), count = points.shape(1);
  require_shape(weights, {kAny, samples}, "weights");
  const Size novels = weights.shape(0);
  require_shape(cameras, {samples + novels, 3, 4}, "cameras");
  Array<double> placed({samples + novels, count, Size(2)});
  jit.positions(parts_of(points.data(), samples, 2 * count).data(), cameras.data(), weights.data(),
                samples, novels, count, placed.mutable_data());
  return placed[py::slice(samples, samples + novels, 1)];
}

Jets blend_of(const JitKernels& jit, const Jets& jets, const Array<double>& weights) {
  require_shape(jets, {kAny, kAny, kAny}, "jets");
  const Size samples = jets.shape(0), each = 2 * jets.shape(1) * jets.shape(2);
  require_shape(weights, {kAny, samples}, "weights");
  Jets out({weights.shape(0), jets.shape(1), jets.shape(2)});
  const auto sources = parts_of(floats(jets), samples, each);
  for (Size g = 0; g < weights.shape(0); ++g)
    jit.blend(sources.data(), weights.data() + g * samples, samples, each, floats(out) + g * each);
  return out;
}

Array<double> relative_errors(const JitKernels& jit, const Array<float>& truths,
                              const Array<float>& images, int max_shift) {
  require_shape(truths, {kAny, kAny, kAny}, "truths");
  const Size count = truths.shape(0), area = truths.shape(1) * truths.shape(2);
  require_shape(images, {count, truths.shape(1), truths.shape(2)}, "images");
  const Framing framing = checked_framing(truths.shape(1), truths.shape(2), max_shift);
  Array<double> errors(count);
  double* out = errors.mutable_data();
  {
    WithoutGil unlocked;
    Framed truth(jit, framing), image(jit, framing);
    Comparer compare(truth);
    for (Size i = 0; i < count; ++i) {
      truth.take(truths.data() + i * area), image.take(images.data() + i * area);
      out[i] = compare(truth, image, truth);
    }
  }
  return errors;
}

// The reconstruction sizes its canvas by the points and then reads them again, so it gets a copy
// that no other Python thread can change.
std::vector<double> fixed(const Array<double>& points) {
  require_shape(points, {kAny, 2}, "points");
  return {points.data(), points.data() + points.size()};
}

std::shared_ptr<Framed> draw(const JitKernels& jit, const Reconstructor& reconstructor,
                             const Array<double>& points, const Jets& jets,
                             std::array<Size, 2> shape, int max_shift) {
  const std::vector<double> own = fixed(points);
  require_shape(jets, {points.shape(0), reconstructor.plan().bank().channels}, "jets");
  const Framing framing = checked_framing(shape[0], shape[1], max_shift);
  WithoutGil unlocked;
  const auto truth = std::make_shared<Framed>(jit, framing);
  truth->draw(reconstructor, own.data(), floats(jets), own.size() / 2);
  return truth;
}

Array<float> picture_of(const Framed& self) {
  const Framing framing = self.framing();
  Array<float> picture({framing.height, framing.width});
  for (int y = 0; y < framing.height; ++y)
    std::copy_n(self.row(y), framing.width, picture.mutable_data(y));
  return picture;
}

void require_bounds(const std::vector<Size>& bounds, Size cells, Size total) {
  require(Size(bounds.size()) == cells + 1 && bounds.front() == 0 && bounds.back() == total &&
              std::is_sorted(bounds.begin(), bounds.end()),
          "the cells' bounds do not fit their arrays");
}

std::vector<const Framed*> alike(const Drawings& drawings, const std::shared_ptr<Framed>& model) {
  std::vector<const Framed*> each;
  for (const auto& own : drawings) {
    require(own && model && own->framing() == model->framing(), "the pictures differ in size");
    each.push_back(own.get());
  }
  return each;
}

Array<double> score(const JitKernels& jit, const Reconstructor& reconstructor,
                    const std::vector<Array<double>>& points, const std::vector<Jets>& jets,
                    const Array<double>& cameras, const Drawings& starts,
                    const std::vector<Size>& vertex_bounds, const std::vector<Size>& entry_bounds,
                    const Array<double>& novels, const Array<double>& weights,
                    const Drawings& truths, const Array<bool>& is_sample,
                    const std::optional<Array<double>>& placed, bool controls) {
  const Size samples = points.size(), count = starts.size(), entries = truths.size();
  require(samples > 0 && count > 0 && jets.size() == points.size(), "a cell needs samples");
  require_shape(cameras, {count, samples, 3, 4}, "cameras");
  require_shape(novels, {entries, 3, 4}, "novels");
  require_shape(weights, {entries, samples}, "weights");
  require_shape(is_sample, {entries}, "is_sample");
  require_bounds(entry_bounds, count, entries);
  SampledCells cells{};
  cells.cameras = cameras.data(), cells.novels = novels.data(), cells.weights = weights.data();
  cells.starts = alike(starts, starts[0]), cells.truths = alike(truths, starts[0]);
  cells.vertex_bounds = vertex_bounds, cells.entry_bounds = entry_bounds;
  cells.is_sample = is_sample.data();
  std::vector<std::vector<double>> own_points;
  for (Size s = 0; s < samples; ++s) {
    cells.points.push_back(own_points.emplace_back(fixed(points[s])).data());
    require_bounds(vertex_bounds, count, points[s].shape(0));
    require_shape(jets[s], {points[s].shape(0), reconstructor.plan().bank().channels}, "jets");
    cells.jets.push_back(floats(jets[s]));
  }
  if (placed) {
    Size rows = 0;
    for (Size k = 0; k < count; ++k)
      rows += (entry_bounds[k + 1] - entry_bounds[k]) * (vertex_bounds[k + 1] - vertex_bounds[k]);
    require_shape(*placed, {rows, 2}, "placed");
    cells.placed = fixed(*placed);
  }
  Array<double> errors({Size(2), entries});
  double* out = errors.mutable_data();
  std::fill_n(out, 2 * entries, NAN);
  {
    WithoutGil unlocked;
    score_cells(jit, reconstructor, cells, out, controls ? out + entries : nullptr);
  }
  return errors;
}

}  // namespace

void bind_experiment(py::module_& m) {
  py::class_<JitKernels>(m, "JitKernels")
      .def(py::init(&make_jit), "positions"_a, "blend"_a, "summarise"_a, "relative_error"_a);
  py::class_<Framed, std::shared_ptr<Framed>>(m, "Framed")
      .def(py::init(&draw), "jit"_a, "reconstructor"_a, "points"_a, "jets"_a, "shape"_a,
           "max_shift"_a)
      .def_property_readonly("picture", &picture_of)
      .def_property_readonly("blank", &Framed::blank_error);
  m.def("positions", &positions_of, "jit"_a, "points"_a, "cameras"_a, "weights"_a);
  m.def("blend", &blend_of, "jit"_a, "jets"_a, "weights"_a);
  m.def("relative_errors", &relative_errors, "jit"_a, "truths"_a, "images"_a, "max_shift"_a);
  m.def("score_cells", &score, "jit"_a, "reconstructor"_a, "points"_a, "jets"_a, "cameras"_a,
        "starts"_a, "vertex_bounds"_a, "entry_bounds"_a, "novels"_a, "weights"_a, "truths"_a,
        "is_sample"_a, "placed"_a, "controls"_a);
}

}  // namespace jv
