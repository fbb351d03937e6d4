// Combines depth maps with the hull.
#include "model/shape.h"
#include "runtime/dispatch.h"
#include "runtime/parallel.h"

namespace jv {
namespace {

constexpr float kBenefitOfDoubt = 0.3f;  // voxels by which the hull wins against noisy depths

void restore_around(Point centre, float amount, const Volume& hull, const Volume& volume) {
  constexpr int kRadius = 4;
  const Point cell = volume.cell(centre);
  const auto span = [&](float middle, int axis) {
    return std::pair(std::max(int(middle) - kRadius + 1, 0),
                     std::min(int(middle) + kRadius + 1, volume.size[axis]));
  };
  for (auto [z, z_end] = span(cell.z, 2); z < z_end; ++z) {
    for (auto [y, y_end] = span(cell.y, 1); y < y_end; ++y) {
      for (auto [x, x_end] = span(cell.x, 0); x < x_end; ++x) {
        const Point offset = Point{float(x), float(y), float(z)} - cell;
        const float closeness = std::max(1 - dot(offset, offset) / (kRadius * kRadius), 0.0f);
        const Size i = volume.index(x, y, z);
        volume.values[i] = std::max(hull.values[i], volume.values[i] - amount * closeness);
      }
    }
  }
}

// The ray through a pixel on an outline must graze the surface somewhere.
void keep_ray(const Screen& screen, float x, float y, const Volume& hull, const Volume& volume) {
  const Point middle = hull.position(hull.size[0] / 2.0f, hull.size[1] / 2.0f, hull.size[2] / 2.0f);
  const float depth = screen.to_screen(middle).z, half = length(middle - hull.origin) / hull.pitch;
  const Point start = screen.to_world({x, y, depth}),
              ahead = screen.to_world({x, y, depth + hull.pitch}) - start;
  float in_hull = INFINITY, in_volume = INFINITY;
  Point closest = start;
  for (float t = -half; t < half;) {
    const Point at = start + ahead * t;
    const float allowed = hull.nearest(at);
    t += confine(0.4f * allowed / hull.pitch, 1, 4);
    if (!(allowed < 1.5f * hull.pitch)) continue;
    const float own = volume.between(at);
    in_hull = std::min(in_hull, hull.between(at));
    if (own < in_volume) in_volume = own, closest = at;
  }
  const float lost = in_volume - std::max(in_hull, -0.5f * hull.pitch);
  if (lost > 0.1f * hull.pitch && in_hull < hull.pitch) restore_around(closest, lost, hull, volume);
}

}  // namespace

void hollow(const std::vector<Map<float>>& depths, float band, const Volume& volume, int threads) {
  const Size strides[] = {1, volume.size[0], volume.index(0, 0, 1)},
             count = volume.index(0, 0, volume.size[2]);
  std::vector<float> gain(count), spare(count);
  const std::vector<ViewMap> maps = for_kernels(depths);
  const auto is_near_solid = [&](float value) { return value < 1.5f * volume.pitch; };
  parallel_for(volume.size[2], threads, [&](Size z) {
    for (int y = 0; y < volume.size[1]; ++y) {
      const float* row = volume.values + volume.index(0, y, int(z));
      int left = 0, right = volume.size[0];
      while (left < right && !is_near_solid(row[left])) ++left;
      while (left < right && !is_near_solid(row[right - 1])) --right;
      const Point start = volume.position(left, y, z);
      const float corner[] = {start.x, start.y, start.z};
      float* gains = gain.data() + (row - volume.values);
      kernels().fuse_depths(maps.data(), int(maps.size()), band, corner, volume.pitch, right - left,
                            gains + left);
      for (int x = left; x < right; ++x) {
        const float more = gains[x] - std::max(row[x], -band) - kBenefitOfDoubt * volume.pitch;
        gains[x] = is_near_solid(row[x]) ? std::max(more, 0.0f) : 0;
      }
    }
  });
  // Smoothing only the change keeps the hull's sharp edges.
  for (int pass = 0; pass < 6; ++pass, gain.swap(spare))
    for (Size step = strides[pass % 3], i = step; i < count - step; ++i)
      spare[i] = (gain[i - step] + gain[i] + gain[i + step]) / 3;
  for (Size i = 0; i < count; ++i)
    if (gain[i] > 0) volume.values[i] = std::max(volume.values[i], -band) + gain[i];
}

void keep_outlines(const std::vector<Map<float>>& silhouettes, const Volume& hull,
                   const Volume& volume) {
  for (const Map<float>& map : silhouettes) {
    for (int y = 1; y < map.height - 1; ++y) {
      for (int x = 1; x < map.width - 1; ++x) {
        const float* at = map.values + Size(y) * map.width + x;
        if (*at < 0 && std::max({at[-1], at[1], at[-map.width], at[map.width]}) >= 0)
          keep_ray(map.screen, x, y, hull, volume);
      }
    }
  }
}

}  // namespace jv
