// The visual hull: the largest shape that every silhouette allows.
#include "model/shape.h"
#include "runtime/dispatch.h"
#include "runtime/parallel.h"

namespace jv {
namespace {

using Views = std::vector<const ViewMap*>;
using Cell = std::array<int, 3>;

void fill_cube(const Volume& volume, Cell corner, int side, float value) {
  const auto [x, y, z] = corner;
  for (int k = z; k < std::min(z + side, volume.size[2]); ++k)
    for (int j = y; j < std::min(y + side, volume.size[1]); ++j)
      std::fill_n(volume.values + volume.index(x, j, k), std::min(side, volume.size[0] - x), value);
}

// Carves a lattice of cubes of this side. Distances change no faster than position, so a cube's
// centre tells which views can matter in it.
void carve_cubes(const Views& views, int votes, const Volume& volume, Cell corner, int side) {
  const float half = (side - 1) / 2.0f, radius = 1.9f * half * volume.pitch;
  const Point centre = volume.position(corner[0] + half, corner[1] + half, corner[2] + half);
  const float first[] = {centre.x, centre.y, centre.z};
  float verdicts[kLatticePoints];
  std::vector<float> distances(side > 1 ? views.size() * kLatticePoints : 0);
  kernels().vote_on_lattice(views.data(), int(views.size()), votes, first, side * volume.pitch,
                            verdicts, side > 1 ? distances.data() : nullptr);
  Views relevant;
  for (int i = 0; i < kLatticePoints; ++i) {
    const Cell own = {corner[0] + i % kLatticeSide * side,
                      corner[1] + i / kLatticeSide % kLatticeSide * side,
                      corner[2] + i / (kLatticeSide * kLatticeSide) * side};
    if (own[0] >= volume.size[0] || own[1] >= volume.size[1] || own[2] >= volume.size[2]) continue;
    if (side == 1) {
      volume.values[volume.index(own[0], own[1], own[2])] = verdicts[i];
    } else if (std::abs(verdicts[i]) > radius + 1.5f * volume.pitch) {
      fill_cube(volume, own, side, verdicts[i]);
    } else {
      relevant.clear();
      for (size_t v = 0; v < views.size(); ++v)
        if (distances[v * kLatticePoints + i] >= verdicts[i] - 1.3f * radius)
          relevant.push_back(views[v]);
      carve_cubes(relevant, votes, volume, own, side / kLatticeSide);
    }
  }
}

}  // namespace

void outline_distance(const float* coverage, int height, int width, float unit, float* distance) {
  constexpr float kFar = 1e4f;
  const auto at = [&](int x, int y) { return Size(y) * width + x; };
  // A partly covered pixel knows its own distance; the others take theirs from their neighbours.
  const auto is_partial = [&](Size i) { return coverage[i] > 0.02f && coverage[i] < 0.98f; };
  for (Size i = 0; i < Size(height) * width; ++i)
    distance[i] = is_partial(i) ? 0.5f - coverage[i] : coverage[i] < 0.5f ? kFar : -kFar;
  for (int direction : {1, -1}) {
    for (int y = direction > 0 ? 0 : height - 1; y >= 0 && y < height; y += direction) {
      for (int x = direction > 0 ? 0 : width - 1; x >= 0 && x < width; x += direction) {
        if (is_partial(at(x, y))) continue;
        const float sign = distance[at(x, y)] > 0 ? 1 : -1;
        float least = sign * distance[at(x, y)];
        const auto relax = [&](int u, int v, float step) {
          if (u >= 0 && u < width && v >= 0 && v < height)
            least = std::min(least, std::max(sign * distance[at(u, v)], -0.5f) + step);
        };
        relax(x - direction, y, 1), relax(x, y - direction, 1);
        relax(x - 1, y - direction, 1.41f), relax(x + 1, y - direction, 1.41f);
        distance[at(x, y)] = sign * least;
      }
    }
  }
  for (Size i = 0; i < Size(height) * width; ++i) distance[i] *= unit;
}

void carve(const std::vector<Map<float>>& silhouettes, int votes, const Volume& volume,
           int threads) {
  constexpr int kCube = kLatticeSide * kLatticeSide, kTask = kLatticeSide * kCube;
  const std::vector<ViewMap> plain = for_kernels(silhouettes);
  Views views;
  for (const ViewMap& view : plain) views.push_back(&view);
  const auto tasks = [&](int axis) { return (volume.size[axis] + kTask - 1) / kTask; };
  parallel_for(tasks(0) * tasks(1) * tasks(2), threads, [&](Size i) {
    const Cell corner = {int(i % tasks(0)) * kTask, int(i / tasks(0) % tasks(1)) * kTask,
                         int(i / tasks(0) / tasks(1)) * kTask};
    carve_cubes(views, votes, volume, corner, kCube);
  });
}

}  // namespace jv
