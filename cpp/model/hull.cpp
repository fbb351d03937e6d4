// The visual hull: the largest shape that every silhouette allows.
#include "model/shape.h"
#include "runtime/parallel.h"

namespace jv {
namespace {

constexpr int kBlock = 4;

float outside_by(const Map<float>& silhouette, Point world) {
  const Point at = silhouette.screen.to_screen(world);
  const float distance = silhouette.between(at.x, at.y);
  // Where the frame cuts the object, what lies beyond it is unknown and so allowed.
  if (distance <= 0) return distance;
  const float beyond =
      std::max({-at.x, -at.y, at.x + 1 - silhouette.width, at.y + 1 - silhouette.height});
  return beyond > 0 ? distance + beyond * length(silhouette.screen.to_world({1, 0, 0}) -
                                                 silhouette.screen.to_world({0, 0, 0}))
                    : distance;
}

// The `votes`-th largest of the values added.
class Ballot {
 public:
  explicit Ballot(int votes) : best_(votes) {}
  void reset() { std::fill(best_.begin(), best_.end(), -1e30f); }
  float result() const { return best_.back(); }
  void add(float value) {
    if (!(value > best_.back())) return;
    size_t i = best_.size() - 1;
    for (; i > 0 && best_[i - 1] < value; --i) best_[i] = best_[i - 1];
    best_[i] = value;
  }

 private:
  std::vector<float> best_;
};

using Views = std::vector<const Map<float>*>;

// Distances change no faster than position, so a cube's centre tells which views can matter in it.
void carve_cube(const Views& views, Ballot& ballot, const Volume& volume, int x, int y, int z,
                int side) {
  if (x >= volume.size[0] || y >= volume.size[1] || z >= volume.size[2]) return;
  const float half = (side - 1) / 2.0f, radius = 1.9f * half * volume.pitch;
  const Point centre = volume.position(x + half, y + half, z + half);
  std::vector<float> distances;
  ballot.reset();
  for (const Map<float>* view : views)
    ballot.add(distances.emplace_back(outside_by(*view, centre)));
  const float middle = ballot.result();
  const bool far = std::abs(middle) > radius + 1.5f * volume.pitch;
  Views relevant;
  for (size_t v = 0; v < views.size() && !far; ++v)
    if (distances[v] >= middle - 1.3f * radius) relevant.push_back(views[v]);
  if (!far && side > kBlock) {
    for (int i = 0, h = side / 2; i < 8; ++i)
      carve_cube(relevant, ballot, volume, x + i % 2 * h, y + i / 2 % 2 * h, z + i / 4 * h, h);
    return;
  }
  for (int k = z; k < std::min(z + side, volume.size[2]); ++k) {
    for (int j = y; j < std::min(y + side, volume.size[1]); ++j) {
      for (int i = x; i < std::min(x + side, volume.size[0]); ++i) {
        if (!far) ballot.reset();
        for (const Map<float>* view : relevant)
          ballot.add(outside_by(*view, volume.position(i, j, k)));
        volume.values[volume.index(i, j, k)] = far ? middle : ballot.result();
      }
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
  constexpr int kCube = 4 * kBlock;
  Views views;
  for (const auto& silhouette : silhouettes) views.push_back(&silhouette);
  const int rows = (volume.size[1] + kCube - 1) / kCube,
            layers = (volume.size[2] + kCube - 1) / kCube;
  parallel_for(rows * layers, threads, [&](Size i) {
    Ballot ballot(votes);
    for (int x = 0; x < volume.size[0]; x += kCube)
      carve_cube(views, ballot, volume, x, int(i % rows) * kCube, int(i / rows) * kCube, kCube);
  });
}

}  // namespace jv
