// Summaries of a rectangle of real responses, whose channels come last.
#pragma once

// kVectors vectors of channels. Sums are about the first pixel that counts, so that a small
// variance survives a large mean.
template <int kVectors, bool kWeighted>
JV_INLINE void sum_moments(const Values& values, const float* first, int channel, float total,
                           float* mean, float* variance) {
  Floats pivot[kVectors], sums[kVectors] = {}, squares[kVectors] = {};
  JV_UNROLL
  for (int v = 0; v < kVectors; ++v) pivot[v] = load(first + channel + v * kLanes);
  for (Size y = 0; y < values.rows; ++y) {
    Floats row_sums[kVectors] = {}, row_squares[kVectors] = {};
    const float* pixel = values.data + y * values.row_floats + channel;
    for (int x = 0; x < values.columns; ++x, pixel += values.channels) {
      const float weight = kWeighted ? values.weights[y * values.weights_stride + x] : 1;
      JV_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Floats offset = load(pixel + v * kLanes) - pivot[v], weighted = offset * weight;
        row_sums[v] += weighted, row_squares[v] += weighted * offset;
      }
    }
    JV_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[v] += row_sums[v], squares[v] += row_squares[v];
  }
  JV_UNROLL
  for (int v = 0, j = channel; v < kVectors; ++v, j += kLanes) {
    const Floats shift = sums[v] / total, spread = squares[v] / total - shift * shift;
    store_first(mean + j, pivot[v] + shift, values.channels - j);
    store_first(variance + j, greater(spread, Floats{}), values.channels - j);
  }
}

// Each channel's weighted mean and variance. Returns the sum of the weights; if it is 0, nothing is
// written.
float measure_moments(const Values& values, float* mean, float* variance) {
  float total = values.weights ? 0 : float(values.rows) * values.columns;
  const float* first = values.data;
  for (Size y = 0; values.weights && y < values.rows; ++y) {
    const float* weights = values.weights + y * values.weights_stride;
    Floats sum{};
    for (int x = 0; x < values.columns; x += kLanes)
      sum += load_first(weights + x, values.columns - x);
    if (total == 0 && any(sum > 0)) {
      first = values.data + y * values.row_floats;
      for (int x = 0; x + 1 < values.columns && !(weights[x] > 0); ++x) first += values.channels;
    }
    total += sum_lanes(sum);
  }
  if (!(total > 0)) return 0;
  for (int j = 0; j < values.channels; j += 4 * kLanes)
    with_constant<1, 4>((values.channels - j + kLanes - 1) / kLanes, [&](auto n) {
      if (values.weights) sum_moments<n.value, true>(values, first, j, total, mean, variance);
      else sum_moments<n.value, false>(values, first, j, total, mean, variance);
    });
  return total;
}

// Each pixel's greatest value in each group of channels, and that channel's angle. The earlier
// channel wins a tie.
void find_maxima(const Values& values, const Maxima& out) {
  Floats greatest[kMaxChannels], angle[kMaxChannels];
  for (Size y = 0; y < values.rows; ++y)
    for (int x = 0; x < values.columns; x += kLanes) {
      const int pixels = lesser(kLanes, values.columns - x);
      const float* from = values.data + y * values.row_floats + x * values.channels;
      for (int g = 0; g < out.groups; ++g)
        greatest[g] = splat(-__builtin_inff()), angle[g] = Floats{};
      for (int first = 0; first < values.channels; first += kLanes) {
        Floats rows[kLanes];
        transpose(from + first, values.channels, rows, kLanes);
        for (int j = first; j < lesser(first + kLanes, values.channels); ++j) {
          const int g = out.group_of[j];
          angle[g] = rows[j - first] > greatest[g] ? splat(out.angle_of[j]) : angle[g];
          greatest[g] = greater(rows[j - first], greatest[g]);
        }
      }
      const Size at = (y * out.width + x) * out.groups;
      if (out.groups == 1) {
        store_first(out.values + at, greatest[0], pixels);
        store_first(out.angles + at, angle[0], pixels);
        continue;
      }
      for (int i = 0; i < pixels; ++i)
        for (int g = 0; g < out.groups; ++g) {
          out.values[at + i * out.groups + g] = greatest[g][i];
          out.angles[at + i * out.groups + g] = angle[g][i];
        }
    }
}
