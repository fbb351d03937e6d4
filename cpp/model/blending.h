// How much each sample view counts in a novel one.
#pragma once

#include <numeric>

#include "model/space.h"

namespace jv {

struct Share {
  int sample;
  float weight;
  bool is_spare;
};

// The weights change continuously with the direction, give a sample alone at its own pose, and put
// their centroid on the novel direction where the samples surround it. That last property cancels
// shading and errors of depth to first order. Spare samples follow, for points that the others
// miss.
inline std::vector<Share> share_out(const std::vector<Point>& samples, Point novel) {
  constexpr int kMain = 4, kMaxSources = 8;
  std::vector<float> distance;
  for (Point sample : samples) distance.push_back(confine(length(sample - novel), 1e-5f, 4));
  std::vector<int> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  const int ranked = std::min(kMaxSources + 1, int(order.size()));
  std::partial_sort(order.begin(), order.begin() + ranked, order.end(), [&](int a, int b) {
    return std::pair(distance[a], a) < std::pair(distance[b], b);
  });
  // A weight reaches 0 just as its sample is overtaken by one that has none.
  const auto fading = [&](int rank, int cut) {
    const float limit = cut < ranked ? distance[order[cut]] : 4;
    return std::max(1 / distance[order[rank]] - 1 / limit, 0.0f) + 1e-6f;
  };
  const int main = std::min(kMain, ranked);
  const float furthest = distance[order[ranked - 1]];
  float weight[kMain];
  Point offset[kMain], tilt = {};
  for (int i = 0; i < main; ++i) {
    const Point sample = samples[order[i]];
    offset[i] = (sample - novel * dot(sample, novel)) * (1 / furthest);
  }
  for (int round = 0; round < 40; ++round) {  // gradient steps on a convex dual
    float total = 0, spread = 0;
    Point centroid = {};
    for (int i = 0; i < main; ++i)
      total += weight[i] = fading(i, kMain) * std::exp(confine(dot(tilt, offset[i]), -8, 8));
    for (int i = 0; i < main; ++i) {
      weight[i] /= total;
      centroid = centroid + offset[i] * weight[i], spread += weight[i] * dot(offset[i], offset[i]);
    }
    constexpr float kStiffness = 0.02f;  // keeps the tilt finite outside the samples
    tilt = tilt - (centroid + tilt * kStiffness) * (0.8f / (spread + kStiffness));
  }
  std::vector<Share> shares;
  for (int i = 0; i < main; ++i)
    if (weight[i] > 0.002f) shares.push_back({order[i], weight[i], false});
  for (int i = 1; i < std::min(kMaxSources, ranked); ++i) {
    const float own = i < main ? weight[i] : 0;
    const float spare = 0.3f * fading(i, kMaxSources) * distance[order[1]] - own;
    if (spare > 0.002f) shares.push_back({order[i], spare, true});
  }
  return shares;
}

}  // namespace jv
