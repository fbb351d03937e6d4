// Resamples a plane with any separable weights: down the columns first, then along the rows.
#pragma once

void scale_plane(const float* plane, Size stride, const AxisWeights& down,
                 const AxisWeights& across, float* out) {
  const int left = across.first[0], columns = across.first[across.count - 1] + across.taps - left;
  const Scratch<float> row(columns + across.stride + kLanes);
  for (int x = 0; x < across.stride; x += kLanes) store(row + columns + x, Floats{});
  for (int y = 0; y < down.count; ++y, out += across.count) {
    const float* source = plane + down.first[y] * stride + left;
    const float* weights = down.weights + Size(y) * down.stride;
    for (int x = 0; x < columns; x += 2 * kLanes) {
      Floats first{}, second{};
      for (int t = 0; t < down.taps; ++t) {
        first += load_first(source + t * stride + x, columns - x) * weights[t];
        second += load_first(source + t * stride + x + kLanes, columns - x - kLanes) * weights[t];
      }
      store(row + x, first), store(row + x + kLanes, second);
    }
    for (int x = 0; x < across.count; x += kLanes) {
      Floats products[kLanes] = {};
      for (int t = 0; t < across.taps; t += kLanes) {
        JV_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          const int own = lesser(x + i, across.count - 1);
          products[i] += load(row + across.first[own] - left + t) *
                         load(across.weights + Size(own) * across.stride + t);
        }
      }
      store_first(out + x, sum_each<kLanes>(products), across.count - x);
    }
  }
}
