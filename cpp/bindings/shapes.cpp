// Finding a surface.
#include "bindings/maps.h"
#include "model/renderer.h"
#include "model/shape.h"

namespace jv {
namespace {

using MapList = std::vector<std::pair<Array<float>, Array<float>>>;  // screen, values

std::vector<Map<float>> as_maps(const MapList& list) {
  std::vector<Map<float>> maps;
  for (const auto& [screen, values] : list) {
    require_shape(values, {kAny, kAny}, "map");
    require_map(values);
    maps.push_back({as_screen(screen), values.data(), int(values.shape(0)), int(values.shape(1))});
  }
  return maps;
}

using Placement = std::array<float, 4>;  // the origin, then the pitch

Volume as_volume(Array<float>& values, const Placement& at) {
  require_shape(values, {kAny, kAny, kAny}, "volume");
  for (int axis : {0, 1, 2})
    require(values.shape(axis) >= 2 && values.shape(axis) <= 512,
            "a volume's sides must be 2 to 512");
  require(std::all_of(at.begin(), at.end(), [](float x) { return std::abs(x) < 1e9f; }) &&
              at[3] > 1e-9f,
          "a volume's placement must be finite and its pitch positive");
  return {values.mutable_data(),
          {int(values.shape(2)), int(values.shape(1)), int(values.shape(0))},
          {at[0], at[1], at[2]},
          at[3]};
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

void carve_volume(const MapList& silhouettes, int votes, Array<float> values, Placement at,
                  int threads) {
  require(votes >= 1 && size_t(votes) <= silhouettes.size(), "votes is out of range");
  const auto maps = as_maps(silhouettes);
  const Volume volume = as_volume(values, at);
  WithoutGil unlocked;
  carve(maps, votes, volume, threads);
}

Array<float> hollowed(const MapList& depths, const MapList& silhouettes, float band,
                      Array<float> hull, Placement at, int threads) {
  const auto depth_maps = as_maps(depths), outlines = as_maps(silhouettes);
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

py::tuple surface_of(Array<float> values, Placement at, float tolerance, Size most_faces) {
  const Volume volume = as_volume(values, at);
  Mesh mesh;
  {
    WithoutGil unlocked;
    mesh = extract_surface(volume);
    if (tolerance > 0) simplify(mesh, tolerance, most_faces);
  }
  return py::make_tuple(as_array(mesh.vertices),
                        Array<int32_t>({Size(mesh.faces.size()), Size(3)},
                                       reinterpret_cast<int32_t*>(mesh.faces.data())));
}

Array<float> pulled_vertices(const Renderer& renderer, const MapList& silhouettes, float pixel,
                             int threads) {
  const auto maps = as_maps(silhouettes);
  std::vector<Point> vertices;
  {
    WithoutGil unlocked;
    vertices = pull_to_outlines(renderer, maps, pixel, threads);
  }
  return as_array(vertices);
}

}  // namespace

void bind_shapes(py::module_& m) {
  m.def("outline_distance", &outline_distance_of, "coverage"_a, "unit"_a);
  m.def("carve", &carve_volume, "silhouettes"_a, "votes"_a, "volume"_a.noconvert(), "placement"_a,
        "threads"_a);
  m.def("hollow", &hollowed, "depths"_a, "silhouettes"_a, "band"_a, "hull"_a, "placement"_a,
        "threads"_a);
  m.def("surface", &surface_of, "volume"_a, "placement"_a, "tolerance"_a, "most_faces"_a);
  m.def("pulled", &pulled_vertices, "renderer"_a, "silhouettes"_a, "pixel"_a, "threads"_a);
}

}  // namespace jv
