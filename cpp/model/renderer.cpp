#include "model/renderer.h"

#include "runtime/dispatch.h"
#include "runtime/parallel.h"

namespace jv {
namespace {

// For each tile, the faces that look towards the camera and may touch it.
std::vector<std::vector<int32_t>> bin_faces(const Mesh& mesh,
                                            const std::vector<ScreenPoint>& points, float margin,
                                            int columns, int rows) {
  std::vector<int32_t> facing(mesh.faces.size());
  Size count = 0;
  for (size_t f = 0; f < mesh.faces.size(); ++f) {
    const ScreenPoint a = points[mesh.faces[f][0]], b = points[mesh.faces[f][1]],
                      c = points[mesh.faces[f][2]];
    facing[count] = int32_t(f);
    count += (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x) < -1e-6f;
  }
  std::vector<std::vector<int32_t>> bins(Size(columns) * rows);
  const auto tiles = [&](float a, float b, float c, int limit) {
    const auto tile = [](float x) { return (x + 0.5f) * (1.0f / kTileSide); };
    return std::pair(int(std::max(tile(std::min(a, std::min(b, c)) - margin), 0.0f)),
                     std::min(int(tile(std::max(a, std::max(b, c)) + margin) + 1), limit));
  };
  for (Size i = 0; i < count; ++i) {
    const auto& face = mesh.faces[facing[i]];
    const ScreenPoint a = points[face[0]], b = points[face[1]], c = points[face[2]];
    const auto [left, right] = tiles(a.x, b.x, c.x, columns);
    for (auto [y, bottom] = tiles(a.y, b.y, c.y, rows); y < bottom; ++y)
      for (int x = left; x < right; ++x) bins[Size(y) * columns + x].push_back(facing[i]);
  }
  return bins;
}

}  // namespace

Renderer::Renderer(Mesh mesh, Look look)
    : mesh_(std::move(mesh)), normals_(mesh_.normals()), look_(look) {}

std::vector<ScreenPoint> Renderer::project(const Screen& screen) const {
  constexpr float kFurthest = 1e6f;
  const Screen own = screen;  // copies, which the compiler can keep in registers
  const Look look = look_;
  const float* w = look.light;
  std::vector<ScreenPoint> points(normals_.size());
  for (size_t i = 0; i < points.size(); ++i) {
    const Point at = own.to_screen(mesh_.vertices[i]), n = normals_[i];
    const float x = dot(n, own.axis(0)), y = dot(n, own.axis(1)),
                z = std::min(dot(n, own.axis(2)), 0.0f);
    const float root =
        1 + (w[0] + x * (w[1] + w[4] * x + w[5] * y) + y * (w[2] + w[6] * y) + w[3] * z) / 4;
    points[i] = {confine(at.x, -kFurthest, kFurthest), confine(at.y, -kFurthest, kFurthest), at.z,
                 0.5f + 255 * confine(root * root * (root * root), look.darkest, 1)};
  }
  return points;
}

void Renderer::draw(const Screen& screen, const std::vector<Source>& sources, float exposure,
                    Target target, int threads) const {
  const std::vector<ScreenPoint> points = project(screen);
  const Tiling tiles(target);
  const auto bins = bin_faces(mesh_, points, (look_.softness - 1) / 2, tiles.columns, tiles.rows);
  const Scene scene = {points.data(),  reinterpret_cast<const int32_t*>(mesh_.faces.data()),
                       look_.softness, exposure / (255 * look_.darkest),
                       look_.gap,      look_.hiding,
                       sources.data(), int(sources.size())};
  const double cost = 20.0 * mesh_.faces.size() + 10.0 * target.height * target.width;
  parallel_for(bins.size(), useful_threads(threads, cost), [&](Size i) {
    kernels().draw_tile(scene, bins[i].data(), Size(bins[i].size()), tiles[i], target);
  });
}

}  // namespace jv
