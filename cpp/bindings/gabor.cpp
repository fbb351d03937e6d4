// Jets, displacement and reconstruction.
#include "bindings/images.h"
#include "gabor/matching.h"
#include "gabor/reconstructor.h"
#include "gabor/responses.h"
#include "gabor/wavelet_list.h"

namespace jv {
namespace {

using PlanHandle = std::shared_ptr<Plan>;

std::vector<std::shared_ptr<Responses>> respond(const PlanHandle& plan, const py::array& images,
                                                Borders borders, int threads) {
  const Image first = first_image(images, borders);
  std::vector<std::shared_ptr<Responses>> all(images.shape(0));
  WithoutGil unlocked;
  for_each_image(first, all.size(), analysis_cost(*plan, first), threads,
                 [&](Size i, Image image, int inner) {
                   all[i] = std::make_shared<Responses>(plan, image, inner);
                 });
  return all;
}

// `points` is (1, N, 2) to share them among the images, or has a set for each. Calls
// sample(image, points, N, jets, threads).
template <class Sample>
Jets each_image_jets(const Image& first, Size count, const Array<double>& points, Size channels,
                     double nanoseconds_each, int threads, Sample sample) {
  require_shape(points, {kAny, kAny, 2}, "points");
  require(points.shape(0) == 1 || points.shape(0) == count, "points do not fit the images");
  const Size n = points.shape(1), step = points.shape(0) == 1 ? 0 : 2 * n;
  Jets jets({count, n, channels});
  float* out = floats(jets);
  {
    WithoutGil unlocked;
    for_each_image(first, count, nanoseconds_each, threads, [&](Size i, Image image, int inner) {
      sample(image, points.data() + i * step, n, out + i * n * 2 * channels, inner);
    });
  }
  return jets;
}

Jets jets_of(const PlanHandle& plan, const py::array& images, Borders borders,
             const Array<double>& points, const Responses* ready, int threads) {
  const Image first = first_image(images, borders);
  require(!ready || &ready->plan() == plan.get(), "the responses come from another bank");
  return each_image_jets(first, images.shape(0), points, plan->bank().channels,
                         analysis_cost(*plan, first), threads,
                         [&](Image image, const double* at, Size n, float* jets, int inner) {
                           jets_at(plan, image, ready, at, n, jets, inner);
                         });
}

// Each row of `shapes` has the floats of a Wavelet, and each of `radii` its x and y radius.
WaveletList make_wavelet_list(const std::vector<std::array<float, 7>>& shapes,
                              const std::vector<std::array<int, 2>>& radii, bool dc_free) {
  require(shapes.size() == radii.size(), "each wavelet needs its radii");
  std::vector<Wavelet> each;
  for (const auto& [xx, xy, yy, kx, ky, re, im] : shapes)
    each.push_back({xx, xy, yy, kx, ky, {re, im}, radii[each.size()][0], radii[each.size()][1]});
  return {std::move(each), dc_free};
}

Jets summed_jets(const WaveletList& self, const py::array& images, Borders borders,
                 const Array<double>& points, bool checked, int threads) {
  const Image first = first_image(images, borders);
  return each_image_jets(first, images.shape(0), points, self.channels(),
                         self.nanoseconds() * points.size() / 2, threads,
                         [&](Image image, const double* at, Size n, float* jets, int inner) {
                           if (!checked && image.pixel >= Pixel::kFloat32) checked_mean(image);
                           self.sum(image, at, n, jets, inner);
                         });
}

py::tuple displacement_of(const PlanHandle& plan, const Jets& targets, const Jets& found,
                          float ridge, int threads) {
  require_shape(targets, {kAny, plan->bank().channels}, "target");
  const Size count = targets.shape(0);
  require_shape(found, {count, plan->bank().channels}, "found");
  Array<float> shifts({count, Size(2)}), conditioning(count);
  float *shift_data = shifts.mutable_data(), *conditioning_data = conditioning.mutable_data();
  {
    WithoutGil unlocked;
    displace(plan->bank(), floats(targets), floats(found), count, ridge, shift_data,
             conditioning_data, threads);
  }
  return py::make_tuple(shifts, conditioning);
}

Array<float> magnitude_similarity(const Jets& a, const Jets& b) {
  require_shape(a, {kAny, kAny}, "a");
  require_shape(b, {a.shape(0), a.shape(1)}, "b");
  require(a.shape(1) < 1 << 20, "a jet has too many channels");
  Array<float> cosines(a.shape(0));
  float* out = cosines.mutable_data();
  {
    const WithoutGilIfLong unlocked(0.3 * a.size());
    kernels().compare_magnitudes(int(a.shape(1)), floats(a), floats(b), a.shape(0), out);
  }
  return cosines;
}

py::tuple match_in(const PlanHandle& plan, const std::vector<std::shared_ptr<Responses>>& views,
                   const Array<int32_t>& view_of, const Array<double>& guesses, const Jets& targets,
                   int rounds, float ridge, int threads) {
  const Size channels = plan->bank().channels;
  require_shape(targets, {kAny, channels}, "targets");
  const Size count = targets.shape(0);
  require_shape(guesses, {count, 2}, "guesses");
  require_shape(view_of, {count}, "view_of");
  require(rounds >= 1 && ridge > 0, "rounds and ridge must be positive");
  std::vector<Grids> grids;
  for (const auto& view : views) {
    require(view && &view->plan() == plan.get(), "the responses come from another bank");
    grids.push_back(view->grids());
    require(grids.back().height == grids[0].height && grids.back().width == grids[0].width,
            "the responses differ in size");
  }
  // A copy, since another Python thread could change the array after it has been checked.
  const std::vector<int32_t> indices(view_of.data(), view_of.data() + count);
  require(std::all_of(indices.begin(), indices.end(),
                      [&](int32_t i) { return i >= 0 && size_t(i) < views.size(); }),
          "view_of is out of range");
  Array<double> points({count, Size(2)}, guesses.data());
  Jets jets = pooled_array<std::complex<float>>({count, channels});
  Array<float> agreement(count), conditioning(count), strength(count);
  const Matches out = {points.mutable_data(), floats(jets), agreement.mutable_data(),
                       conditioning.mutable_data(), strength.mutable_data()};
  {
    WithoutGil unlocked;
    match(plan->bank(), grids, indices.data(), floats(targets), count, rounds, ridge, out, threads);
  }
  return py::make_tuple(points, jets, agreement, conditioning, strength);
}

Reconstructor make_reconstructor(const PlanHandle& plan, const Array<double>& duals,
                                 double radius) {
  require_shape(duals, {2 * plan->bank().channels, kAny, kAny}, "duals");
  require(duals.shape(1) == duals.shape(2), "duals must be square");
  return {plan, duals.data(), int(duals.shape(1)), radius};
}

void reconstruct_into(const Reconstructor& self, const Array<double>& points, const Jets& jets,
                      py::array_t<float> out, int threads) {
  require_shape(points, {kAny, kAny, 2}, "points");
  const Size graphs = points.shape(0), count = points.shape(1);
  require_shape(jets, {graphs, count, self.plan().bank().channels}, "jets");
  constexpr Size kBytes = sizeof(float);
  require(out.ndim() == 3 && out.shape(0) == graphs &&
              (out.shape(2) == 1 || !graphs || out.strides(2) == kBytes) &&
              out.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_,
          "out has the wrong shape or layout");
  require_sides(out.shape(1), out.shape(2));
  // A copy, since the kernel sizes its canvas by the points and then reads them again.
  const std::vector<double> fixed(points.data(), points.data() + points.size());
  const Pictures images = {out.mutable_data(), int(out.shape(1)), int(out.shape(2)),
                           out.strides(1) / kBytes, out.strides(0) / kBytes};
  WithoutGil unlocked;
  self.run(fixed.data(), floats(jets), graphs, count, images, threads);
}

Array<uint8_t> pooled_bytes(Size count) {
  require(count >= 0 && count < Size(1) << 50, "count is out of range");
  return pooled_array<uint8_t>({count});
}

}  // namespace

void bind_gabor(py::module_& m) {
  m.def("pooled_bytes", &pooled_bytes, "count"_a);
  py::class_<ScaleDesign>(m, "ScaleDesign")
      .def(py::init<double, double, int, int, std::vector<double>, std::vector<double>,
                    std::vector<double>>(),
           "k"_a, "width"_a, "half_stride"_a, "patch_radius"_a, "envelope"_a, "polynomial"_a,
           "direct"_a);
  py::class_<Plan, PlanHandle>(m, "Plan")
      .def(py::init<const std::vector<ScaleDesign>&, int, double, bool>(), "scales"_a,
           "orientations"_a, "dc"_a, "dc_free"_a)
      .def(py::init<const std::vector<std::array<double, 2>>&>(), "wave_vectors"_a);
  py::class_<WaveletList>(m, "WaveletList")
      .def(py::init(&make_wavelet_list), "shapes"_a, "radii"_a, "dc_free"_a)
      .def("jets", &summed_jets, "images"_a, "borders"_a, "points"_a, "checked"_a, "threads"_a);
  py::class_<Responses, std::shared_ptr<Responses>>(m, "Responses")
      .def_property_readonly("nbytes", &Responses::bytes);
  py::class_<Reconstructor>(m, "Reconstructor")
      .def(py::init(&make_reconstructor), "plan"_a.none(false), "duals"_a, "radius"_a)
      .def("run", &reconstruct_into, "points"_a, "jets"_a, "out"_a.noconvert(), "threads"_a);
  m.def("respond", &respond, "plan"_a.none(false), "images"_a, "borders"_a, "threads"_a);
  m.def("jets", &jets_of, "plan"_a.none(false), "images"_a, "borders"_a, "points"_a, "ready"_a,
        "threads"_a);
  m.def("displacement", &displacement_of, "plan"_a.none(false), "targets"_a, "found"_a, "ridge"_a,
        "threads"_a);
  m.def("magnitude_similarity", &magnitude_similarity, "a"_a, "b"_a);
  m.def("match", &match_in, "plan"_a.none(false), "views"_a, "view_of"_a, "guesses"_a, "targets"_a,
        "rounds"_a, "ridge"_a, "threads"_a);
}

}  // namespace jv
