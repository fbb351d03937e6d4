// Carving by vote leaves the surface a fraction of a pixel off; averaging over views removes that.
#include "model/renderer.h"
#include "model/shape.h"
#include "runtime/parallel.h"

namespace jv {
namespace {

struct Pull {
  float sum, weight;
};
Pull operator+(Pull a, Pull b) { return {a.sum + b.sum, a.weight + b.weight}; }
Pull operator*(Pull a, float s) { return {a.sum * s, a.weight * s}; }

void add_view(const Renderer& renderer, const Map<float>& silhouette, float pixel,
              std::vector<Pull>& pulls) {
  const int height = silhouette.height, width = silhouette.width;
  const Size area = Size(height) * width;
  std::vector<float> maps(3 * area);
  const Screen& screen = silhouette.screen;
  renderer.draw(screen, {}, 1, {height, width, nullptr, 1, false, nullptr, 0, maps.data()}, 1);
  outline_distance(maps.data() + area, height, width, screen.pixel(), maps.data());
  for (size_t i = 0; i < pulls.size(); ++i) {
    const float facing = dot(renderer.normals()[i], screen.axis(3));
    if (std::abs(facing) > 0.4f) continue;
    const Point at = screen.to_screen(renderer.mesh().vertices[i]);
    if (!(at.x > 0 && at.y > 0 && at.x < width - 1 && at.y < height - 1)) continue;
    const float drawn = bilinear(maps.data(), height, width, at.x, at.y);
    const float gap = (drawn - silhouette.between(at.x, at.y)) / pixel;
    const float weight = std::max(1 + drawn / pixel, 0.0f) / (1 + gap * gap);  // masks have errors
    pulls[i] = pulls[i] + Pull{weight * confine(gap, -2, 2), weight};
  }
}

}  // namespace

std::vector<Point> pull_to_outlines(const Renderer& renderer,
                                    const std::vector<Map<float>>& silhouettes, float pixel,
                                    int threads) {
  constexpr int kParts = 8;  // fixed, so that sums do not depend on the thread count
  std::vector<Point> vertices = renderer.mesh().vertices;
  std::vector<std::vector<Pull>> parts(kParts, std::vector<Pull>(vertices.size()));
  parallel_for(kParts, threads, [&](Size part) {
    for (size_t v = part; v < silhouettes.size(); v += kParts)
      add_view(renderer, silhouettes[v], pixel, parts[part]);
  });
  std::vector<Pull>& pulls = parts[0];
  for (int part = 1; part < kParts; ++part)
    for (size_t i = 0; i < pulls.size(); ++i) pulls[i] = pulls[i] + parts[part][i];
  renderer.mesh().smooth(pulls);
  for (size_t i = 0; i < vertices.size(); ++i)
    vertices[i] =
        vertices[i] + renderer.normals()[i] * (pixel * pulls[i].sum / (pulls[i].weight + 0.3f));
  return vertices;
}

}  // namespace jv
