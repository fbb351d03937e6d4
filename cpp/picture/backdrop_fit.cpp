#include "picture/backdrop_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace jv {
namespace {

struct Sample {
  std::array<float, kSurfaceTerms> terms;
  float colour[3];
};
using Samples = std::array<Sample, kSamples>;

Samples sample_border(const Layers& layers, const float* plate) {
  Samples samples{};
  for (int i = 0; i < kSamples; ++i) {
    const int side = i / kSamplesPerSide, along = i % kSamplesPerSide;
    // Alternate depths, so that a thin line around the picture is not taken for the backdrop.
    const int inset = std::min({i % 3, (layers.width - 1) / 2, (layers.height - 1) / 2});
    const auto across = [&](int size) { return side % 2 ? size - 1 - inset : inset; };
    const auto spread = [&](int size) { return along * (size - 1) / (kSamplesPerSide - 1); };
    const int x = side < 2 ? spread(layers.width) : across(layers.width);
    const int y = side < 2 ? across(layers.height) : spread(layers.height);
    const float u = x * 2.0f / layers.width - 1, v = y * 2.0f / layers.height - 1;
    samples[i].terms = {1, u, u * u, v, u * v, v * v};
    for (int c = 0; c < layers.count - 1; ++c) {
      const Size at = (Size(c) * layers.height + y) * layers.width + x;
      const float value = layers.data[at] - (plate ? plate[at] : 0);
      samples[i].colour[c] = std::isfinite(value) ? value : 1e9f;
    }
  }
  return samples;
}

Misses misses_of(const Samples& samples, const Backdrop& backdrop) {
  Misses misses{};
  for (int i = 0; i < kSamples; ++i) {
    for (int c = 0; c < 3; ++c) {
      float miss = samples[i].colour[c];
      for (int t = 0; t < kSurfaceTerms; ++t) miss -= backdrop.surface[c][t] * samples[i].terms[t];
      misses[i] = std::max(misses[i], std::abs(miss));
    }
  }
  return misses;
}

// Least squares over the samples that miss by at most `limit`.
void refit(const Samples& samples, const Misses& misses, float limit, Backdrop& backdrop) {
  double system[kSurfaceTerms][kSurfaceTerms + 3] = {};
  for (int i = 0; i < kSamples; ++i) {
    if (misses[i] > limit) continue;
    for (int r = 0; r < kSurfaceTerms; ++r) {
      const double term = samples[i].terms[r];
      for (int t = 0; t < kSurfaceTerms; ++t) system[r][t] += term * samples[i].terms[t];
      for (int c = 0; c < 3; ++c) system[r][kSurfaceTerms + c] += term * samples[i].colour[c];
    }
  }
  // Where the border says nothing, the surface stays flat.
  for (int r = 0; r < kSurfaceTerms; ++r) system[r][r] += r ? 0.3 : 1e-9;
  for (int pivot = 0; pivot < kSurfaceTerms; ++pivot) {
    for (int r = 0; r < kSurfaceTerms; ++r) {
      const double factor = r == pivot ? 0 : system[r][pivot] / system[pivot][pivot];
      for (int t = pivot; t < kSurfaceTerms + 3; ++t) system[r][t] -= factor * system[pivot][t];
    }
  }
  for (int c = 0; c < 3; ++c)
    for (int t = 0; t < kSurfaceTerms; ++t)
      backdrop.surface[c][t] = float(system[t][kSurfaceTerms + c] / system[t][t]);
}

}  // namespace

float quantile(Misses misses, double share) {
  const auto at = misses.begin() + int(share * (kSamples - 1));
  std::nth_element(misses.begin(), at, misses.end());
  return *at;
}

float measure_grain(const Layers& layers) {
  const Samples samples = sample_border(layers, nullptr);
  Misses bends{};
  for (int i = 0; i < kSamples; ++i) {
    const Sample &before = samples[(i + kSamples - 1) % kSamples],
                 &after = samples[(i + 1) % kSamples];
    for (int c = 0; c < 3; ++c)
      bends[i] = std::max(bends[i],
                          std::abs(before.colour[c] + after.colour[c] - 2 * samples[i].colour[c]));
  }
  return quantile(bends, 0.5) / std::sqrt(6.0f);
}

Misses fit_backdrop(const Layers& layers, Backdrop& backdrop) {
  const Samples samples = sample_border(layers, backdrop.plate);
  if (backdrop.plate) return misses_of(samples, backdrop);

  // Start from the flat colour that the most samples agree with; an object rarely fills a corner.
  float spread = INFINITY;
  for (int i = 0; i < kSamples && spread > 0; i += kSamplesPerSide / 2) {
    Backdrop flat = {};
    const int corner_or_middle =
        i < kSamples / 2 && i % kSamplesPerSide ? i + kSamplesPerSide / 2 - 1 : i;
    for (int c = 0; c < 3; ++c) flat.surface[c][0] = samples[corner_or_middle].colour[c];
    const float own = quantile(misses_of(samples, flat), 0.45);
    if (own < spread) spread = own, backdrop = flat;
  }
  for (int round = 0; round < 5 && spread > 0; ++round) {
    refit(samples, misses_of(samples, backdrop), 4 * spread, backdrop);
    spread = quantile(misses_of(samples, backdrop), 0.5);
  }
  return misses_of(samples, backdrop);
}

}  // namespace jv
