// One unknown per pixel: its depth, chosen by agreement with neighbouring views and smoothed by
// semi-global matching. Where the pictures say nothing, the depth stays on the hull.
#include "model/shape.h"

namespace jv {
namespace {

// Costs are in units of the features, which the caller scales to the object's contrast.
constexpr float kWorstMatch = 1, kImpossible = 2;
constexpr float kLeavingHull = 0.02f, kSlope = 0.06f, kJump = 1.2f;
constexpr int kMostLabels = 512;

struct Costs {
  int height, width, labels;
  float nearest, step;
  std::vector<int32_t> slot;  // of each pixel, or -1
  std::vector<float> values;  // [slot][label]
  float* at(int x, int y) {
    const bool inside =
        x >= 0 && x < width && y >= 0 && y < height && slot[Size(y) * width + x] >= 0;
    return inside ? &values[Size(slot[Size(y) * width + x]) * labels] : nullptr;
  }
};

float mismatch(Feature a, Feature b) {
  const auto d = (a - b).parts;
  return std::min(std::abs(d[0]) + std::abs(d[1]) + std::abs(d[2]) + std::abs(d[3]), kWorstMatch);
}

void measure(const std::vector<Map<Feature>>& views, const float* front, const Volume& hull,
             Costs& costs) {
  const Map<Feature>& own = views[0];
  std::vector<Transform> to_other;
  for (const auto& view : views) to_other.push_back(view.screen.to_screen * own.screen.to_world);
  for (int y = 0; y < own.height; ++y) {
    for (int x = 0; x < own.width; ++x) {
      float* cost = costs.at(x, y);
      const Size pixel = Size(y) * own.width + x;
      for (int label = 0; cost && label < costs.labels; ++label) {
        const Point at = {float(x), float(y), costs.nearest + label * costs.step};
        const float behind = (at.z - front[pixel]) / costs.step;
        if (behind < -1.5f || (behind > 1.5f && hull.nearest(own.screen.to_world(at)) > hull.pitch))
          continue;
        float sum = 0;
        for (size_t v = 1; v + 1 < views.size(); v += 2) {
          const Point p = to_other[v](at), q = to_other[v + 1](at);
          const float a = mismatch(own.values[pixel], views[v].between(p.x, p.y));
          const float b = mismatch(own.values[pixel], views[v + 1].between(q.x, q.y));
          // What is hidden from one side is usually seen from the other.
          sum += 0.7f * std::min(a, b) + 0.3f * std::max(a, b);
        }
        cost[label] = sum / (views.size() / 2) +
                      kLeavingHull * (std::min(std::abs(behind), 3.0f) + 0.03f * behind);
      }
    }
  }
}

// Adds to `sums` the least cost of reaching each label along the paths in one direction.
void aggregate(Costs& costs, const float* front, int dx, int dy, std::vector<float>& sums) {
  const int labels = costs.labels, padded = labels + 4;
  std::vector<float> rows(2 * Size(costs.width) * padded, 1e9f), least(2 * costs.width);
  for (int y = dy < 0 ? costs.height - 1 : 0; y >= 0 && y < costs.height; y += dy < 0 ? -1 : 1) {
    for (int x = dx < 0 ? costs.width - 1 : 0; x >= 0 && x < costs.width; x += dx < 0 ? -1 : 1) {
      const float* cost = costs.at(x, y);
      if (!cost) continue;
      const Size here = y % 2 * costs.width + x;
      float* __restrict path = &rows[here * padded + 2];
      if (costs.at(x - dx, y - dy)) {
        const Size there = (y - dy) % 2 * costs.width + x - dx;
        const float* __restrict before = &rows[there * padded + 2], floor = least[there];
        for (int l = 0; l < labels; ++l) {
          const float one = std::min(before[l - 1], before[l + 1]) + kSlope;
          const float two = std::min(before[l - 2], before[l + 2]) + 3 * kSlope;
          path[l] =
              cost[l] + std::min(std::min(before[l], floor + kJump), std::min(one, two)) - floor;
        }
        // Staying parallel to the hull costs as little as staying parallel to the picture.
        const auto on_hull = [&](int u, int v) {
          return int(confine((front[Size(v) * costs.width + u] - costs.nearest) / costs.step, 0,
                             labels - 1) +
                     0.5f);
        };
        const int shift = on_hull(x, y) - on_hull(x - dx, y - dy);
        for (int l = std::max(shift, 0); l < labels + std::min(shift, 0); ++l)
          path[l] = std::min(path[l], cost[l] + before[l - shift] - floor);
      } else {
        std::copy_n(cost, labels, path);
      }
      float* sum = &sums[cost - costs.values.data()];
      float lowest[4] = {1e9f, 1e9f, 1e9f, 1e9f};
      for (int l = 0; l < labels; l += 4)
        for (int i = 0; i < 4; ++i)
          sum[l + i] += path[l + i], lowest[i] = std::min(lowest[i], path[l + i]);
      least[here] = *std::min_element(lowest, lowest + 4);
    }
  }
}

// The lowest point of a parabola through the neighbourhood's costs about `label`.
float refine(Costs& costs, int x, int y, int label) {
  if (label == 0 || label == costs.labels - 1) return 0;
  float before = 0, middle = 0, after = 0;
  for (int i = 0; i < 9; ++i) {
    const float* cost = costs.at(x + i % 3 - 1, y + i / 3 - 1);
    if (!cost || cost[label - 1] == kImpossible || cost[label + 1] == kImpossible) continue;
    before += cost[label - 1], middle += cost[label], after += cost[label + 1];
  }
  return confine((before - after) / (2 * std::max(before + after - 2 * middle, 1e-3f)), -0.6f,
                 0.6f);
}

}  // namespace

void match_depths(const std::vector<Map<Feature>>& views, const float* front, const Volume& hull,
                  float step, float* depth) {
  const Map<Feature>& own = views[0];
  const Size area = Size(own.height) * own.width;
  Costs costs = {own.height, own.width, 0, INFINITY, step, std::vector<int32_t>(area, -1), {}};
  int32_t slots = 0;
  for (Size i = 0; i < area; ++i)
    if (std::isfinite(front[i]))
      costs.slot[i] = slots++, costs.nearest = std::min(costs.nearest, front[i] - step);
  float furthest = costs.nearest;
  for (int z = 0; z < hull.size[2]; z += 2)
    for (int y = 0; y < hull.size[1]; y += 2)
      for (int x = 0; x < hull.size[0]; x += 2)
        if (hull.values[hull.index(x, y, z)] < hull.pitch)
          furthest = std::max(furthest, own.screen.to_screen(hull.position(x, y, z)).z);
  costs.labels = int(confine((furthest - costs.nearest) / step + 7, 4, kMostLabels)) & ~3;
  costs.values.assign(Size(slots) * costs.labels, kImpossible);
  measure(views, front, hull, costs);

  std::vector<float> sums(costs.values.size());
  for (int i = 0; i < 9; ++i)
    if (i != 4) aggregate(costs, front, i % 3 - 1, i / 3 - 1, sums);
  for (Size i = 0; i < area; ++i) {
    depth[i] = INFINITY;
    if (costs.slot[i] < 0) continue;
    const float* sum = &sums[Size(costs.slot[i]) * costs.labels];
    const int label = int(std::min_element(sum, sum + costs.labels) - sum);
    depth[i] = costs.nearest +
               step * (label + refine(costs, int(i % own.width), int(i / own.width), label));
  }
}

}  // namespace jv
