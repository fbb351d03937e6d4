// The only file that knows Python. It checks every shape and bound that memory safety rests on,
// releases the GIL and calls the core; jetview.kernels gives users the friendlier messages.
#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>

#include "gabor/matching.h"
#include "gabor/reconstructor.h"
#include "gabor/responses.h"
#include "model/blending.h"
#include "model/renderer.h"
#include "model/shape.h"
#include "picture/segmentation.h"
#include "runtime/dispatch.h"
#include "runtime/require.h"

namespace py = pybind11;
using namespace py::literals;

namespace jv {
namespace {

template <class T> using Array = py::array_t<T, py::array::c_style>;
using Jets = Array<std::complex<float>>;
using PlanHandle = std::shared_ptr<Plan>;
using Shape = std::vector<py::ssize_t>;
using WithoutGil = py::gil_scoped_release;

constexpr py::ssize_t kAny = -1, kLongestSide = 1 << 17;

void require_shape(const py::array& array, const Shape& shape, const char* name) {
  bool fits = array.ndim() == py::ssize_t(shape.size()) && array.flags() & py::array::c_style &&
              array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  for (size_t i = 0; fits && i < shape.size(); ++i)
    fits = shape[i] == kAny || shape[i] == array.shape(i);
  if (!fits) throw py::value_error(std::string(name) + " has the wrong shape or layout");
}

void require_sides(py::ssize_t height, py::ssize_t width) {
  require(height >= 1 && width >= 1 && height <= kLongestSide && width <= kLongestSide,
          "an image's sides must be between 1 and 131072 pixels");
}

const float* floats(const Jets& jets) { return reinterpret_cast<const float*>(jets.data()); }
float* floats(Jets& jets) { return reinterpret_cast<float*>(jets.mutable_data()); }

Pixel pixel_type(const py::array& image) {
  if (py::isinstance<Array<uint8_t>>(image)) return Pixel::kUint8;
  if (py::isinstance<Array<uint16_t>>(image)) return Pixel::kUint16;
  if (py::isinstance<Array<float>>(image)) return Pixel::kFloat32;
  if (py::isinstance<Array<double>>(image)) return Pixel::kFloat64;
  throw py::type_error("image must be uint8, uint16, float32 or float64");
}

// The first image of an array with `dimensions` axes.
Image as_image(const py::array& array, size_t dimensions, int border) {
  require_shape(array, Shape(dimensions, kAny), "image");
  const py::ssize_t height = array.shape(dimensions - 2), width = array.shape(dimensions - 1);
  require_sides(height, width);
  require(border >= 0 && border <= int(Border::kWrap), "unknown border");
  return {array.data(), pixel_type(array), int(height), int(width), Border(border)};
}

// The floats of a dense output: complex64, or float32 for magnitudes.
std::pair<float*, bool> dense_output(py::array& out, const Shape& shape) {
  require_shape(out, shape, "out");
  const bool magnitude = py::isinstance<Array<float>>(out);
  if (!magnitude && !py::isinstance<Jets>(out))
    throw py::type_error("out must be complex64 or float32");
  return {static_cast<float*>(out.mutable_data()), magnitude};
}

void transform_images(const PlanHandle& plan, const py::array& images, int border, py::array out,
                      int threads) {
  const Image first = as_image(images, 3, border);
  const Size count = images.shape(0);
  const auto [data, magnitude] =
      dense_output(out, {count, first.height, first.width, plan->bank().channels});
  WithoutGil unlocked;
  transform(plan, first, count, data, magnitude, threads);
}

std::vector<std::shared_ptr<Responses>> respond(const PlanHandle& plan, const py::array& images,
                                                int border, int threads) {
  const Image first = as_image(images, 3, border);
  std::vector<std::shared_ptr<Responses>> all(images.shape(0));
  WithoutGil unlocked;
  for_each_image(plan->bank(), first, all.size(), threads, [&](Size i, Image image, int inner) {
    all[i] = std::make_shared<Responses>(plan, image, inner);
  });
  return all;
}

// `points` is (1, N, 2) to share them among the images, or has a set for each.
Jets jets_of(const PlanHandle& plan, const py::array& images, int border,
             const Array<double>& points, const Responses* ready, int threads) {
  const Image first = as_image(images, 3, border);
  const Size count = images.shape(0), channels = plan->bank().channels;
  require_shape(points, {kAny, kAny, 2}, "points");
  require(points.shape(0) == 1 || points.shape(0) == count, "points do not fit the images");
  require(!ready || &ready->plan() == plan.get(), "the responses come from another bank");
  const Size n = points.shape(1), step = points.shape(0) == 1 ? 0 : 2 * n;
  Jets jets({count, n, channels});
  float* out = floats(jets);
  {
    WithoutGil unlocked;
    for_each_image(plan->bank(), first, count, threads, [&](Size i, Image image, int inner) {
      jets_at(plan, image, ready, points.data() + i * step, n, out + i * n * 2 * channels, inner);
    });
  }
  return jets;
}

py::tuple displacement_of(const PlanHandle& plan, const Jets& targets, const Jets& found,
                          int threads) {
  require_shape(targets, {kAny, plan->bank().channels}, "target");
  const Size count = targets.shape(0);
  require_shape(found, {count, plan->bank().channels}, "found");
  Array<float> shifts({count, Size(2)}), conditioning(count);
  float *shift_data = shifts.mutable_data(), *conditioning_data = conditioning.mutable_data();
  {
    WithoutGil unlocked;
    displace(plan->bank(), floats(targets), floats(found), count, shift_data, conditioning_data,
             threads);
  }
  return py::make_tuple(shifts, conditioning);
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
  Jets jets({count, channels});
  Array<float> agreement(count), conditioning(count), strength(count);
  const Matches out = {points.mutable_data(), floats(jets), agreement.mutable_data(),
                       conditioning.mutable_data(), strength.mutable_data()};
  {
    WithoutGil unlocked;
    match(plan->bank(), grids, indices.data(), floats(targets), count, rounds, ridge, out, threads);
  }
  return py::make_tuple(points, jets, agreement, conditioning, strength);
}

Reconstructor make_reconstructor(const PlanHandle& plan, const Array<double>& quadrant,
                                 double radius) {
  require_shape(quadrant, {2 * plan->bank().channels, kAny, kAny}, "quadrant");
  require(quadrant.shape(1) == quadrant.shape(2), "quadrant must be square");
  return {plan, quadrant.data(), int(quadrant.shape(1)), radius};
}

void reconstruct_into(const Reconstructor& self, const Array<double>& points, const Jets& jets,
                      Array<float> out, int threads) {
  require_shape(points, {kAny, kAny, 2}, "points");
  const Size graphs = points.shape(0), count = points.shape(1);
  require_shape(jets, {graphs, count, self.plan().bank().channels}, "jets");
  require_shape(out, {graphs, kAny, kAny}, "out");
  require_sides(out.shape(1), out.shape(2));
  // A copy, since the kernel sizes its canvas by the points and then reads them again.
  const std::vector<double> fixed(points.data(), points.data() + points.size());
  float* images = out.mutable_data();
  WithoutGil unlocked;
  self.run(fixed.data(), floats(jets), graphs, count, images, int(out.shape(1)), int(out.shape(2)),
           threads);
}

Layers as_layers(Array<float>& layers) {
  require_shape(layers, {kAny, kAny, kAny}, "layers");
  require_sides(layers.shape(1), layers.shape(2));
  require(layers.shape(0) == 2 || layers.shape(0) == 4, "layers are 1 or 3 colours and coverage");
  return {layers.mutable_data(), int(layers.shape(0)), int(layers.shape(1)), int(layers.shape(2))};
}

Array<float> unpack_picture(const py::array& array, int factor) {
  require_shape(array, {kAny, kAny, kAny}, "picture");
  require_sides(array.shape(0), array.shape(1));
  require(array.shape(2) >= 1 && array.shape(2) <= 4, "a picture has 1 to 4 channels");
  require(factor >= 1 && factor <= kLongestSide, "factor is out of range");
  const Picture picture = {array.data(), pixel_type(array), int(array.shape(0)),
                           int(array.shape(1)), int(array.shape(2))};
  Array<float> out({picture.channels < 3 ? 2 : 4, (picture.height + factor - 1) / factor,
                    (picture.width + factor - 1) / factor});
  const Layers layers = as_layers(out);
  {
    WithoutGil unlocked;
    kernels().unpack(picture, factor, layers);
  }
  return out;
}

float segment_layers(Array<float> array, const std::optional<Array<float>>& plate) {
  const Layers layers = as_layers(array);
  if (plate) require_shape(*plate, {layers.count - 1, layers.height, layers.width}, "plate");
  WithoutGil unlocked;
  return segment(layers, plate ? plate->data() : nullptr);
}

void grey_of(Array<float> array, Array<float> out) {
  const Layers layers = as_layers(array);
  require_shape(out, {layers.height, layers.width}, "out");
  if (layers.count == 4) kernels().weigh_colours(layers.data, out.size(), out.mutable_data());
  else std::copy_n(layers.data, out.size(), out.mutable_data());
}

void draw_toy_into(const Array<float>& parts, const Array<float>& view, Array<float> array,
                   Array<float> depth) {
  const Layers layers = as_layers(array);
  require(layers.count == 4, "the toy is in colour");
  require_shape(parts, {kAny, sizeof(ToyPart) / sizeof(float)}, "parts");
  require_shape(view, {7, 3}, "view");
  require_shape(depth, {layers.height, layers.width}, "depth");
  ToyScene scene = {
      {}, {}, {}, reinterpret_cast<const ToyPart*>(parts.data()), int(parts.shape(0))};
  std::memcpy(&scene, view.data(), view.nbytes());
  float* depths = depth.mutable_data();
  WithoutGil unlocked;
  kernels().draw_toy(scene, layers, depths);
}

void bind_pictures(py::module_& m) {
  m.def("draw_toy", &draw_toy_into, "parts"_a, "view"_a, "layers"_a.noconvert(),
        "depth"_a.noconvert());
  m.def("unpack", &unpack_picture, "picture"_a, "factor"_a);
  m.def("segment", &segment_layers, "layers"_a.noconvert(), "plate"_a);
  m.def("grey", &grey_of, "layers"_a.noconvert(), "out"_a.noconvert());
}

constexpr py::ssize_t kLongestMap = 8192;  // float32 coordinates stay exact enough to index with

Lens as_lens(const Array<float>& matrices) {
  require_shape(matrices, {3, 4, 4}, "lens");
  Lens lens;
  std::memcpy(&lens, matrices.data(), sizeof lens);
  return lens;
}

void require_map(const py::array& values) {
  for (int axis : {0, 1})
    require(values.shape(axis) >= 2 && values.shape(axis) <= kLongestMap, "a map's sides must be 2 to 8192");
}

using MapList = std::vector<std::pair<Array<float>, Array<float>>>;  // lens, values

template <class T> std::vector<Map<T>> as_maps(const MapList& list) {
  std::vector<Map<T>> maps;
  for (const auto& [lens, values] : list) {
    require_shape(values, sizeof(T) == sizeof(float) ? Shape{kAny, kAny} : Shape{kAny, kAny, 4}, "map");
    require_map(values);
    maps.push_back({as_lens(lens), reinterpret_cast<const T*>(values.data()), int(values.shape(0)),
                    int(values.shape(1))});
  }
  return maps;
}

using Placement = std::array<float, 4>;  // the origin, then the pitch

Volume as_volume(Array<float>& values, const Placement& at) {
  require_shape(values, {kAny, kAny, kAny}, "volume");
  for (int axis : {0, 1, 2})
    require(values.shape(axis) >= 2 && values.shape(axis) <= 512, "a volume's sides must be 2 to 512");
  require(std::all_of(at.begin(), at.end(), [](float x) { return std::abs(x) < 1e9f; }) && at[3] > 1e-9f,
          "a volume's placement must be finite and its pitch positive");
  return {values.mutable_data(), {int(values.shape(2)), int(values.shape(1)), int(values.shape(0))},
          {at[0], at[1], at[2]}, at[3]};
}

Array<float> outline_distance_of(const Array<float>& coverage, float unit) {
  require_shape(coverage, {kAny, kAny}, "coverage");
  require_map(coverage);
  Array<float> distance({coverage.shape(0), coverage.shape(1)});
  float* out = distance.mutable_data();
  {
    WithoutGil unlocked;
    outline_distance(coverage.data(), int(coverage.shape(0)), int(coverage.shape(1)), unit, out);
  }
  return distance;
}

void carve_volume(const MapList& silhouettes, int votes, Array<float> values, Placement at, int threads) {
  require(votes >= 1 && size_t(votes) <= silhouettes.size(), "votes is out of range");
  const auto maps = as_maps<float>(silhouettes);
  const Volume volume = as_volume(values, at);
  WithoutGil unlocked;
  carve(maps, votes, volume, threads);
}

Array<float> depths_of(const MapList& views, const Array<float>& front, Array<float> hull, Placement at, float step) {
  const auto maps = as_maps<Feature>(views);
  require(maps.size() >= 3 && maps.size() % 2 == 1, "a view needs pairs of neighbours");
  require_shape(front, {maps[0].height, maps[0].width}, "front");
  const Volume volume = as_volume(hull, at);
  Array<float> depth({front.shape(0), front.shape(1)});
  float* out = depth.mutable_data();
  {
    WithoutGil unlocked;
    match_depths(maps, front.data(), volume, step, out);
  }
  return depth;
}

Array<float> hollowed(const MapList& depths, const MapList& silhouettes, float band, Array<float> hull,
                      Placement at, int threads) {
  const auto depth_maps = as_maps<float>(depths), outlines = as_maps<float>(silhouettes);
  const Volume outer = as_volume(hull, at);
  require(band > 0, "band must be positive");
  Array<float> values({hull.shape(0), hull.shape(1), hull.shape(2)}, hull.data());
  const Volume volume = as_volume(values, at);
  {
    WithoutGil unlocked;
    hollow(depth_maps, band, volume, threads);
    keep_outlines(outlines, outer, volume);
  }
  return values;
}

Array<float> as_array(const std::vector<Point>& points) {
  return Array<float>({Size(points.size()), Size(3)}, reinterpret_cast<const float*>(points.data()));
}

py::tuple surface_of(Array<float> values, Placement at, float tolerance, Size most_faces) {
  const Volume volume = as_volume(values, at);
  Mesh mesh;
  {
    WithoutGil unlocked;
    mesh = extract_surface(volume);
    if (tolerance > 0) simplify(mesh, tolerance, most_faces);
  }
  return py::make_tuple(
      as_array(mesh.vertices),
      Array<int32_t>({Size(mesh.faces.size()), Size(3)}, reinterpret_cast<int32_t*>(mesh.faces.data())));
}

template <class Row, class T> std::vector<Row> rows_of(const Array<T>& array, const char* name) {
  require_shape(array, {kAny, sizeof(Row) / sizeof(T)}, name);
  const Row* first = reinterpret_cast<const Row*>(array.data());
  return {first, first + array.shape(0)};
}

struct HeldRenderer {
  Renderer renderer;
  std::vector<Array<uint8_t>> textures;
};

HeldRenderer make_renderer(const Array<float>& vertices, const Array<int32_t>& faces,
                           const std::vector<Array<uint8_t>>& textures, const Array<float>& transforms,
                           const Array<float>& towards, const Array<float>& look) {
  Mesh mesh = {rows_of<Point>(vertices, "vertices"), rows_of<std::array<int32_t, 3>>(faces, "faces")};
  for (const auto& face : mesh.faces)
    for (int32_t corner : face) require(corner >= 0 && corner < vertices.shape(0), "a face has no such vertex");
  const auto maps = rows_of<Transform>(transforms, "transforms");
  const auto directions = rows_of<Point>(towards, "towards");
  require(maps.size() == textures.size() && directions.size() == textures.size(), "each texture needs a camera");
  const auto looks = rows_of<Look>(look, "look");
  require(looks.size() == 1 && looks[0].softness >= 1 && looks[0].softness <= 8 && looks[0].darkest > 0 &&
              looks[0].darkest <= 1, "look is out of range");
  std::vector<SampleView> samples;
  for (size_t i = 0; i < textures.size(); ++i) {
    require_shape(textures[i], {kAny, kAny, 4}, "texture");
    require_map(textures[i]);
    const Texture texture = {reinterpret_cast<const uint32_t*>(textures[i].data()), int(textures[i].shape(0)),
                             int(textures[i].shape(1))};
    require(reinterpret_cast<uintptr_t>(texture.texels) % 4 == 0, "a texture must be aligned");
    samples.push_back({texture, maps[i], directions[i]});
  }
  return {Renderer(std::move(mesh), std::move(samples), looks[0]), textures};
}

void draw_picture(const HeldRenderer& self, const Array<float>& lens, float exposure,
                  const std::optional<Array<float>>& backdrop, Array<uint8_t> out, std::optional<Array<float>> maps, int threads) {
  require_shape(out, {kAny, kAny, kAny}, "out");
  require_sides(out.shape(0), out.shape(1));
  require(out.shape(2) >= 1 && out.shape(2) <= 4, "out has 1 to 4 channels");
  require(self.renderer.sample_count() > 0, "a picture needs samples");
  Target target = {int(out.shape(0)), int(out.shape(1)), out.mutable_data(), out.shape(2) < 3 ? 1 : 3,
                   out.shape(2) % 2 == 0, nullptr, 0, nullptr};
  if (maps) {
    require_shape(*maps, {3, out.shape(0), out.shape(1)}, "maps");
    target.maps = maps->mutable_data();
  }
  if (backdrop) {
    require_shape(*backdrop, {3, kAny, kAny}, "backdrop");
    target.backdrop = backdrop->data(), target.backdrop_side = int(backdrop->shape(1));
    require(backdrop->shape(2) == backdrop->shape(1) && backdrop->shape(1) >= 2 && backdrop->shape(1) <= 1024,
            "backdrop must be a square of 2 to 1024 pixels");
  }
  const Lens own = as_lens(lens);
  WithoutGil unlocked;
  self.renderer.draw(own, exposure, target, threads);
}

Array<float> draw_maps(const HeldRenderer& self, const Array<float>& lens, int height, int width) {
  require_sides(height, width);
  Array<float> out({3, height, width});
  const Target target = {height, width, nullptr, 1, false, nullptr, 0, out.mutable_data()};
  const Lens own = as_lens(lens);
  {
    WithoutGil unlocked;
    self.renderer.draw(own, 1, target, 1);
  }
  return out;
}

Array<float> pulled_vertices(const HeldRenderer& self, const MapList& silhouettes, float pixel, int threads) {
  const auto maps = as_maps<float>(silhouettes);
  std::vector<Point> vertices;
  {
    WithoutGil unlocked;
    vertices = pull_to_outlines(self.renderer, maps, pixel, threads);
  }
  return as_array(vertices);
}

std::vector<std::pair<int, float>> main_shares(const Array<float>& samples, std::array<float, 3> novel) {
  const auto directions = rows_of<Point>(samples, "samples");
  require(!directions.empty(), "there are no samples");
  std::vector<std::pair<int, float>> shares;
  for (const Share& share : share_out(directions, {novel[0], novel[1], novel[2]}))
    if (!share.is_spare) shares.emplace_back(share.sample, share.weight);
  return shares;
}

// `maps` is (codes, rows, columns). Template t has the `vertices`, each a code, row and column, from
// starts[t] to starts[t + 1]. Returns each template's best score and flat position.
Array<int32_t> best_places(const Array<uint16_t>& maps, const Array<uint8_t>& vertices,
                           const std::vector<Size>& starts, Size count) {
  require_shape(maps, {kAny, kAny, kAny}, "maps");
  const auto listed = rows_of<std::array<uint8_t, 3>>(vertices, "vertices");
  require(!starts.empty() && starts[0] >= 0 && std::is_sorted(starts.begin(), starts.end()) &&
              starts.back() <= Size(listed.size()), "starts do not fit the vertices");
  require(count >= 0 && count <= maps.size() && maps.size() < INT32_MAX, "count is out of range");
  std::vector<int32_t> offsets;
  offsets.reserve(listed.size());
  for (const auto& [code, row, column] : listed) {
    const Size offset = (code * maps.shape(1) + row) * maps.shape(2) + column;
    require(offset + count + kVoteBlock <= maps.size(), "a vertex reads beyond the maps");
    offsets.push_back(int32_t(offset));
  }
  Array<int32_t> votes({Size(starts.size()) - 1, Size(2)});
  Vote* out = reinterpret_cast<Vote*>(votes.mutable_data());
  {
    WithoutGil unlocked;
    for (size_t t = 0; t + 1 < starts.size(); ++t)
      out[t] = kernels().best_place(maps.data(), offsets.data() + starts[t], starts[t + 1] - starts[t], count);
  }
  return votes;
}

void bind_model(py::module_& m) {
  m.def("best_places", &best_places, "maps"_a, "vertices"_a, "starts"_a, "count"_a);
  m.def("outline_distance", &outline_distance_of, "coverage"_a, "unit"_a);
  m.def("carve", &carve_volume, "silhouettes"_a, "votes"_a, "volume"_a.noconvert(), "placement"_a, "threads"_a);
  m.def("match_depths", &depths_of, "views"_a, "front"_a, "hull"_a, "placement"_a, "step"_a);
  m.def("hollow", &hollowed, "depths"_a, "silhouettes"_a, "band"_a, "hull"_a, "placement"_a, "threads"_a);
  m.def("surface", &surface_of, "volume"_a, "placement"_a, "tolerance"_a, "most_faces"_a);
  m.def("shares", &main_shares, "samples"_a, "novel"_a);
  py::class_<HeldRenderer>(m, "Renderer")
      .def(py::init(&make_renderer), "vertices"_a, "faces"_a, "textures"_a, "transforms"_a, "towards"_a, "look"_a)
      .def("picture", &draw_picture, "lens"_a, "exposure"_a, "backdrop"_a, "out"_a.noconvert(), "maps"_a.noconvert(), "threads"_a)
      .def("pulled", &pulled_vertices, "silhouettes"_a, "pixel"_a, "threads"_a)
      .def("normals", [](const HeldRenderer& self) { return as_array(self.renderer.normals()); })
      .def("maps", &draw_maps, "lens"_a, "height"_a, "width"_a);
}

void bind_gabor(py::module_& m) {
  py::class_<ScaleDesign>(m, "ScaleDesign")
      .def(py::init<double, double, int, int, std::vector<double>, std::vector<double>>(), "k"_a,
           "width"_a, "half_stride"_a, "patch_radius"_a, "envelope"_a, "polynomial"_a);
  py::class_<Plan, PlanHandle>(m, "Plan").def(
      py::init<const std::vector<ScaleDesign>&, int, double, bool>(), "scales"_a, "orientations"_a,
      "dc"_a, "dc_free"_a);
  py::class_<Responses, std::shared_ptr<Responses>>(m, "Responses")
      .def_property_readonly("nbytes", &Responses::bytes);
  py::class_<Reconstructor>(m, "Reconstructor")
      .def(py::init(&make_reconstructor), "plan"_a.none(false), "quadrant"_a, "radius"_a)
      .def("run", &reconstruct_into, "points"_a, "jets"_a, "out"_a.noconvert(), "threads"_a);
  m.def("transform", &transform_images, "plan"_a.none(false), "images"_a, "border"_a,
        "out"_a.noconvert(), "threads"_a);
  m.def("respond", &respond, "plan"_a.none(false), "images"_a, "border"_a, "threads"_a);
  m.def("jets", &jets_of, "plan"_a.none(false), "images"_a, "border"_a, "points"_a, "ready"_a,
        "threads"_a);
  m.def("displacement", &displacement_of, "plan"_a.none(false), "targets"_a, "found"_a,
        "threads"_a);
  m.def("match", &match_in, "plan"_a.none(false), "views"_a, "view_of"_a, "guesses"_a, "targets"_a,
        "rounds"_a, "ridge"_a, "threads"_a);
}

}  // namespace
}  // namespace jv

PYBIND11_MODULE(_core, m) {
  m.def("supported_isas", &jv::supported_isas);
  m.def("select_isa", &jv::select_isa, "name"_a);
  m.def("isa", [] { return jv::kernels().name; });
  jv::bind_gabor(m);
  jv::bind_pictures(m);
  jv::bind_model(m);
}
