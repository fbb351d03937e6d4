// Combines depth maps with the hull.
#include "model/shape.h"
#include "runtime/parallel.h"

namespace jv {
namespace {

constexpr float kBenefitOfDoubt = 0.3f;  // voxels by which the hull wins against noisy depths

// The mean distance in front of the surfaces that the views see near `world`; -band if none does.
float fused_distance(const std::vector<Map<float>>& depths, float band, Point world) {
  float total = 0, sum = 0;
  for (const Map<float>& map : depths) {
    const Point at = map.screen.to_screen(world);
    if (!(at.x >= 0 && at.y >= 0 && at.x < map.width - 1 && at.y < map.height - 1)) continue;
    const float* corner = map.values + Size(at.y) * map.width + int(at.x);
    if (corner[0] - at.z < -2 * band) continue;
    const auto [low, high] =
        std::minmax({corner[0], corner[1], corner[map.width], corner[map.width + 1]});
    const float slope = (high - low) / band;
    if (!(slope < 1.5f)) continue;
    const float ahead = map.between(at.x, at.y) - at.z;
    // Behind a surface a view knows less and less, and so it does where it sees one edge-on.
    const float weight = confine(2 + ahead / band, 0, 1) / (1 + 2 * slope * slope);
    sum += weight * std::clamp(ahead, -band, band), total += weight;
  }
  // What few views have seen stays solid, which outvotes a few wrong depths.
  const float doubt = std::max(1 + 0.04f * depths.size() - 0.5f * total, 0.0f);
  return (sum - band * doubt) / (total + doubt);
}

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
  parallel_for(volume.size[2], threads, [&](Size z) {
    for (int y = 0; y < volume.size[1]; ++y) {
      for (int x = 0; x < volume.size[0]; ++x) {
        const Size i = volume.index(x, y, int(z));
        const float value = std::max(volume.values[i], -band);
        if (value >= 1.5f * volume.pitch) continue;
        const float fused = fused_distance(depths, band, volume.position(x, y, z));
        gain[i] = std::max(fused - value - kBenefitOfDoubt * volume.pitch, 0.0f);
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
