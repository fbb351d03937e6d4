// Drawing a model: its surface, and its photographs along their correspondences.
#include "bindings/maps.h"
#include "model/blending.h"
#include "model/morph.h"
#include "model/renderer.h"

namespace jv {
namespace {

using Levels = std::optional<Array<float>>;

Renderer make_renderer(const Array<float>& vertices, const Array<int32_t>& faces,
                       const Array<float>& look) {
  Mesh mesh = {rows_of<Point>(vertices, "vertices"),
               rows_of<std::array<int32_t, 3>>(faces, "faces")};
  for (const auto& face : mesh.faces)
    for (int32_t corner : face)
      require(corner >= 0 && corner < vertices.shape(0), "a face has no such vertex");
  const auto looks = rows_of<Look>(look, "look");
  require(looks.size() == 1 && looks[0].softness >= 1 && looks[0].softness <= 8 &&
              looks[0].darkest > 0 && looks[0].darkest <= 1,
          "look is out of range");
  return {std::move(mesh), looks[0]};
}

std::pair<const float*, int> as_backdrop(const Levels& backdrop) {
  if (!backdrop) return {};
  require_shape(*backdrop, {3, kAny, kAny}, "backdrop");
  const py::ssize_t side = backdrop->shape(1);
  require(backdrop->shape(2) == side && side >= 2 && side <= 1024,
          "backdrop must be a square of 2 to 1024 pixels");
  return {backdrop->data(), int(side)};
}

Target as_target(Array<uint8_t>& out, const Levels& backdrop) {
  require_shape(out, {kAny, kAny, kAny}, "out");
  require_sides(out.shape(0), out.shape(1));
  require(out.shape(2) >= 1 && out.shape(2) <= 4, "out has 1 to 4 channels");
  const auto [levels, side] = as_backdrop(backdrop);
  return {int(out.shape(0)),
          int(out.shape(1)),
          out.mutable_data(),
          out.shape(2) < 3 ? 1 : 3,
          out.shape(2) % 2 == 0,
          levels,
          side,
          nullptr};
}

void draw_picture(const Renderer& self, const Array<float>& screen, const SourceList& list,
                  float exposure, const Levels& backdrop, Array<uint8_t> out,
                  std::optional<Array<float>> maps, int threads) {
  Target target = as_target(out, backdrop);
  if (maps) {
    require_shape(*maps, {3, out.shape(0), out.shape(1)}, "maps");
    target.maps = maps->mutable_data();
  }
  const std::vector<Source> sources = as_sources(list);
  const Screen own = as_screen(screen);
  WithoutGil unlocked;
  self.draw(own, sources, exposure, target, threads);
}

Array<float> draw_maps(const Renderer& self, const Array<float>& screen, int height, int width) {
  require_sides(height, width);
  Array<float> out({3, height, width});
  const Target target = {height, width, nullptr, 1, false, nullptr, 0, out.mutable_data()};
  const Screen own = as_screen(screen);
  {
    WithoutGil unlocked;
    self.draw(own, {}, 1, target, 1);
  }
  return out;
}

// Each with its texels, its nodes, its three transforms and its weight.
using PictureList = std::vector<std::tuple<Array<uint8_t>, Array<float>, Array<float>, float>>;

void morph_into(const PictureList& list, float radius, int log_pitch,
                const std::optional<Array<uint8_t>>& surface, float trust, bool cut_out,
                const Levels& old_backdrop, const Levels& backdrop, Array<uint8_t> out,
                int threads) {
  const Target target = as_target(out, backdrop);
  require(!list.empty() && list.size() <= kMostWarps, "a morph takes 1 to 4 pictures");
  require(log_pitch >= 0 && log_pitch <= 12, "log_pitch is out of range");
  std::vector<MovingPicture> pictures;
  for (const auto& [texels, nodes, transforms, weight] : list) {
    const Texture texture = as_texture(texels);
    require(std::min(texture.height, texture.width) > 2 * kCubicRim, "a texture lacks its rim");
    require_shape(nodes, {kNodePlanes, kAny, kAny}, "nodes");
    require_sides(nodes.shape(1), nodes.shape(2));
    require_shape(transforms, {3, 4, 4}, "transforms");
    Transform own[3];
    std::memcpy(own, transforms.data(), sizeof own);
    pictures.push_back({texture, nodes.data(), int(nodes.shape(1)), int(nodes.shape(2)), own[0],
                        own[1], own[2], weight});
  }
  Morph morph = {};
  if (surface) {
    require_shape(*surface, {target.height, target.width, 4}, "surface");
    morph.surface = reinterpret_cast<const uint32_t*>(surface->data());
  }
  morph.trust = trust, morph.cut_out = cut_out;
  std::tie(morph.old_backdrop, morph.old_backdrop_side) = as_backdrop(old_backdrop);
  WithoutGil unlocked;
  draw_morph(pictures, {radius, log_pitch}, morph, target, threads);
}

std::vector<std::tuple<int, float, bool>> shares_of(const Array<float>& samples,
                                                    std::array<float, 3> novel) {
  const auto directions = rows_of<Point>(samples, "samples");
  require(!directions.empty(), "there are no samples");
  std::vector<std::tuple<int, float, bool>> shares;
  for (const Share& share : share_out(directions, {novel[0], novel[1], novel[2]}))
    shares.emplace_back(share.sample, share.weight, share.is_spare);
  return shares;
}

}  // namespace

void bind_drawing(py::module_& m) {
  m.def("shares", &shares_of, "samples"_a, "novel"_a);
  m.def("morph", &morph_into, "pictures"_a, "radius"_a, "log_pitch"_a, "surface"_a, "trust"_a,
        "cut_out"_a, "old_backdrop"_a, "backdrop"_a, "out"_a.noconvert(), "threads"_a);
  py::class_<Renderer>(m, "Renderer")
      .def(py::init(&make_renderer), "vertices"_a, "faces"_a, "look"_a)
      .def("picture", &draw_picture, "screen"_a, "sources"_a, "exposure"_a, "backdrop"_a,
           "out"_a.noconvert(), "maps"_a.noconvert(), "threads"_a)
      .def("normals", [](const Renderer& self) { return as_array(self.normals()); })
      .def("maps", &draw_maps, "screen"_a, "height"_a, "width"_a);
}

}  // namespace jv
