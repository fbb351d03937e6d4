// Finding a surface and drawing it.
#include "bindings/arrays.h"
#include "model/blending.h"
#include "model/renderer.h"
#include "model/shape.h"

namespace jv {
namespace {

constexpr py::ssize_t kLongestMap = 8192;  // float32 coordinates stay exact enough to index with

Screen as_screen(const Array<float>& matrices) {
  require_shape(matrices, {3, 4, 4}, "screen");
  Screen screen;
  std::memcpy(&screen, matrices.data(), sizeof screen);
  return screen;
}

void require_map(const py::array& values) {
  for (int axis : {0, 1})
    require(values.shape(axis) >= 2 && values.shape(axis) <= kLongestMap,
            "a map's sides must be 2 to 8192");
}

using MapList = std::vector<std::pair<Array<float>, Array<float>>>;  // screen, values

template <class T> std::vector<Map<T>> as_maps(const MapList& list) {
  std::vector<Map<T>> maps;
  for (const auto& [screen, values] : list) {
    require_shape(values, sizeof(T) == sizeof(float) ? Shape{kAny, kAny} : Shape{kAny, kAny, 4},
                  "map");
    require_map(values);
    maps.push_back({as_screen(screen), reinterpret_cast<const T*>(values.data()),
                    int(values.shape(0)), int(values.shape(1))});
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
  const auto maps = as_maps<float>(silhouettes);
  const Volume volume = as_volume(values, at);
  WithoutGil unlocked;
  carve(maps, votes, volume, threads);
}

Array<float> depths_of(const MapList& views, const Array<float>& front, Array<float> hull,
                       Placement at, float step) {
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

Array<float> hollowed(const MapList& depths, const MapList& silhouettes, float band,
                      Array<float> hull, Placement at, int threads) {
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
  return Array<float>({Size(points.size()), Size(3)},
                      reinterpret_cast<const float*>(points.data()));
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

struct HeldRenderer {
  Renderer renderer;
  std::vector<Array<uint8_t>> textures;
};

HeldRenderer make_renderer(const Array<float>& vertices, const Array<int32_t>& faces,
                           const std::vector<Array<uint8_t>>& textures,
                           const Array<float>& transforms, const Array<float>& towards,
                           const Array<float>& look) {
  Mesh mesh = {rows_of<Point>(vertices, "vertices"),
               rows_of<std::array<int32_t, 3>>(faces, "faces")};
  for (const auto& face : mesh.faces)
    for (int32_t corner : face)
      require(corner >= 0 && corner < vertices.shape(0), "a face has no such vertex");
  const auto maps = rows_of<Transform>(transforms, "transforms");
  const auto directions = rows_of<Point>(towards, "towards");
  require(maps.size() == textures.size() && directions.size() == textures.size(),
          "each texture needs a camera");
  const auto looks = rows_of<Look>(look, "look");
  require(looks.size() == 1 && looks[0].softness >= 1 && looks[0].softness <= 8 &&
              looks[0].darkest > 0 && looks[0].darkest <= 1,
          "look is out of range");
  std::vector<SampleView> samples;
  for (size_t i = 0; i < textures.size(); ++i) {
    require_shape(textures[i], {kAny, kAny, 4}, "texture");
    require_map(textures[i]);
    const Texture texture = {reinterpret_cast<const uint32_t*>(textures[i].data()),
                             int(textures[i].shape(0)), int(textures[i].shape(1))};
    require(reinterpret_cast<uintptr_t>(texture.texels) % 4 == 0, "a texture must be aligned");
    samples.push_back({texture, maps[i], directions[i]});
  }
  return {Renderer(std::move(mesh), std::move(samples), looks[0]), textures};
}

void draw_picture(const HeldRenderer& self, const Array<float>& screen, float exposure,
                  const std::optional<Array<float>>& backdrop, Array<uint8_t> out,
                  std::optional<Array<float>> maps, int threads) {
  require_shape(out, {kAny, kAny, kAny}, "out");
  require_sides(out.shape(0), out.shape(1));
  require(out.shape(2) >= 1 && out.shape(2) <= 4, "out has 1 to 4 channels");
  require(self.renderer.sample_count() > 0, "a picture needs samples");
  Target target = {int(out.shape(0)),
                   int(out.shape(1)),
                   out.mutable_data(),
                   out.shape(2) < 3 ? 1 : 3,
                   out.shape(2) % 2 == 0,
                   nullptr,
                   0,
                   nullptr};
  if (maps) {
    require_shape(*maps, {3, out.shape(0), out.shape(1)}, "maps");
    target.maps = maps->mutable_data();
  }
  if (backdrop) {
    require_shape(*backdrop, {3, kAny, kAny}, "backdrop");
    target.backdrop = backdrop->data(), target.backdrop_side = int(backdrop->shape(1));
    require(backdrop->shape(2) == backdrop->shape(1) && backdrop->shape(1) >= 2 &&
                backdrop->shape(1) <= 1024,
            "backdrop must be a square of 2 to 1024 pixels");
  }
  const Screen own = as_screen(screen);
  WithoutGil unlocked;
  self.renderer.draw(own, exposure, target, threads);
}

Array<float> draw_maps(const HeldRenderer& self, const Array<float>& screen, int height,
                       int width) {
  require_sides(height, width);
  Array<float> out({3, height, width});
  const Target target = {height, width, nullptr, 1, false, nullptr, 0, out.mutable_data()};
  const Screen own = as_screen(screen);
  {
    WithoutGil unlocked;
    self.renderer.draw(own, 1, target, 1);
  }
  return out;
}

Array<float> pulled_vertices(const HeldRenderer& self, const MapList& silhouettes, float pixel,
                             int threads) {
  const auto maps = as_maps<float>(silhouettes);
  std::vector<Point> vertices;
  {
    WithoutGil unlocked;
    vertices = pull_to_outlines(self.renderer, maps, pixel, threads);
  }
  return as_array(vertices);
}

std::vector<std::pair<int, float>> main_shares(const Array<float>& samples,
                                               std::array<float, 3> novel) {
  const auto directions = rows_of<Point>(samples, "samples");
  require(!directions.empty(), "there are no samples");
  std::vector<std::pair<int, float>> shares;
  for (const Share& share : share_out(directions, {novel[0], novel[1], novel[2]}))
    if (!share.is_spare) shares.emplace_back(share.sample, share.weight);
  return shares;
}

}  // namespace

void bind_models(py::module_& m) {
  m.def("outline_distance", &outline_distance_of, "coverage"_a, "unit"_a);
  m.def("carve", &carve_volume, "silhouettes"_a, "votes"_a, "volume"_a.noconvert(), "placement"_a,
        "threads"_a);
  m.def("match_depths", &depths_of, "views"_a, "front"_a, "hull"_a, "placement"_a, "step"_a);
  m.def("hollow", &hollowed, "depths"_a, "silhouettes"_a, "band"_a, "hull"_a, "placement"_a,
        "threads"_a);
  m.def("surface", &surface_of, "volume"_a, "placement"_a, "tolerance"_a, "most_faces"_a);
  m.def("shares", &main_shares, "samples"_a, "novel"_a);
  py::class_<HeldRenderer>(m, "Renderer")
      .def(py::init(&make_renderer), "vertices"_a, "faces"_a, "textures"_a, "transforms"_a,
           "towards"_a, "look"_a)
      .def("picture", &draw_picture, "screen"_a, "exposure"_a, "backdrop"_a, "out"_a.noconvert(),
           "maps"_a.noconvert(), "threads"_a)
      .def("pulled", &pulled_vertices, "silhouettes"_a, "pixel"_a, "threads"_a)
      .def("normals", [](const HeldRenderer& self) { return as_array(self.renderer.normals()); })
      .def("maps", &draw_maps, "screen"_a, "height"_a, "width"_a);
}

}  // namespace jv
