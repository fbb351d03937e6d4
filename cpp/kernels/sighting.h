// Finds an object's views at any roll. Around a place, the picture's edges and colours are laid out
// in rings, where a roll is a shift: each term of a view then adds to every roll at once.
#pragma once

// For one row: the structure tensor's doubled direction, of a length that saturates at 1.
void measure_edges(const Layers& planes, int y, float faint, float* __restrict cosines,
                   float* __restrict sines) {
  const int width = planes.width;
  for (int x = 0; x < width; ++x) cosines[x] = sines[x] = 0;
  for (Size p = 0; p < planes.count; ++p) {
    const float* plane = planes.data + p * planes.height * width;
    const float *up = plane + Size(greater(y - 1, 0)) * width, *row = plane + Size(y) * width;
    const float* down = plane + Size(lesser(y + 1, planes.height - 1)) * width;
    for (int x = 1; x < width - 1; ++x) {
      const float falling = down[x + 1] - up[x - 1], rising = up[x + 1] - down[x - 1];
      const float dx = (falling + rising + 2 * (row[x + 1] - row[x - 1])) / 8;
      const float dy = (falling - rising + 2 * (down[x] - up[x])) / 8;
      cosines[x] += dx * dx - dy * dy, sines[x] += 2 * dx * dy;
    }
  }
  for (int x = 0; x < width; ++x) {
    const float energy = __builtin_sqrtf(cosines[x] * cosines[x] + sines[x] * sines[x]);
    const float gain = 1 / (energy + faint * faint);
    cosines[x] *= gain, sines[x] *= gain;
  }
}

// For each cell of `cell` pixels, widened by `rim` all round: how well its best edge has each of
// the kEdgeDirections normals, from 0 to 1. `out` is [rows][columns][kEdgeDirections].
void pool_edges(const Layers& planes, int cell, int rim, float faint, float* out) {
  constexpr int kParts = kEdgeDirections / kLanes;
  const int width = planes.width, columns = width / cell, side = cell + 2 * rim;
  Complex normals[kParts];
  for (int i = 0; i < kParts; ++i)
    normals[i] = rotation(to_floats(lane_numbers() + i * kLanes) * (1.0f / kEdgeDirections));
  const Scratch<float> rows(Size(2) * side * width);  // the last `side`, in turn
  for (int top = 0, measured = 0; top + cell <= planes.height; top += cell) {
    const int first = greater(top - rim, 0), end = lesser(top + cell + rim, planes.height);
    const auto row = [&](int y) { return rows + Size(2) * (y % side) * width; };
    for (; measured < end; ++measured)
      measure_edges(planes, measured, faint, row(measured), row(measured) + width);
    for (int c = 0; c < columns; ++c, out += kEdgeDirections) {
      Floats best[kParts] = {};
      for (int y = first; y < end; ++y) {
        const float* edges = row(y);
        for (int x = greater(c * cell - rim, 0); x < lesser((c + 1) * cell + rim, width); ++x)
          for (int i = 0; i < kParts; ++i)
            best[i] = greater(best[i], normals[i].re * edges[x] + normals[i].im * edges[width + x]);
      }
      for (int i = 0; i < kParts; ++i) store(out + i * kLanes, best[i] * best[i]);
    }
  }
}

// Each view has `terms` offsets into `rings`, from each of which there are `rolls` levels, a
// multiple of 32. Their sums, with the bonuses, must fit 15 bits.
BestView best_view(const int16_t* rings, const uint16_t* offsets, int views, int terms, int rolls,
                   const int16_t* view_bonus, const int16_t* roll_bonus) {
  using Shorts = int16_t __attribute__((vector_size(4 * kLanes)));
  constexpr int kWidth = 2 * kLanes, kVectors = 32 / kWidth;
  BestView best = {-1, 0, 0};
  for (int first = 0; first < rolls; first += 32) {
    Shorts highest[kVectors] = {}, owner[kVectors] = {};
    for (int view = 0; view < views; ++view) {
      const uint16_t* own = offsets + Size(view) * terms;
      Shorts even[kVectors] = {}, odd[kVectors] = {};
      for (int t = 0; t + 1 < terms; t += 2) {
        JV_UNROLL
        for (int i = 0; i < kVectors; ++i) {
          even[i] += load<Shorts>(rings + own[t] + first + i * kWidth);
          odd[i] += load<Shorts>(rings + own[t + 1] + first + i * kWidth);
        }
      }
      JV_UNROLL
      for (int i = 0; i < kVectors; ++i) {
        const Shorts sum = even[i] + odd[i] + view_bonus[view];
        owner[i] = sum > highest[i] ? Shorts{} + int16_t(view) : owner[i];
        highest[i] = greater(sum, highest[i]);
      }
    }
    int16_t scores[32], owners[32];
    for (int i = 0; i < kVectors; ++i)
      store(scores + i * kWidth, highest[i] + load<Shorts>(roll_bonus + first + i * kWidth)),
          store(owners + i * kWidth, owner[i]);
    for (int i = 0; i < 32; ++i)
      if (scores[i] > best.score) best = {scores[i], owners[i], first + i};
  }
  return best;
}
