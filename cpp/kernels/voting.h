// Slides a template over maps of evidence: score(p) = sum over its vertices v of maps[offset(v) +
// p].
#pragma once

// The best score for p in [0, count), and that p. `maps` must extend kVoteBlock beyond every read.
// Levels must be small enough that a sum fits 16 bits.
Vote best_place(const uint16_t* maps, const int32_t* offsets, Size vertices, Size count) {
  using Shorts = uint16_t __attribute__((vector_size(4 * kLanes)));
  constexpr int kWidth = 2 * kLanes, kVectors = 8;
  static_assert(kWidth * kVectors <= kVoteBlock);
  Vote best = {-1, 0};
  for (Size start = 0; start < count; start += kWidth * kVectors) {
    Shorts sums[kVectors] = {};
    for (Size v = 0; v < vertices; ++v) {
      JV_UNROLL
      for (int i = 0; i < kVectors; ++i)
        sums[i] += load<Shorts>(maps + offsets[v] + start + i * kWidth);
    }
    uint16_t scores[kWidth * kVectors], highest = 0;
    const int valid = int(lesser<Size>(kWidth * kVectors, count - start));
    JV_UNROLL
    for (int i = 0; i < kVectors; ++i) store(scores + i * kWidth, sums[i]);
    for (int i = 0; i < valid; ++i) highest = greater(highest, scores[i]);
    for (int i = 0; highest > best.score; ++i)
      if (scores[i] == highest) best = {highest, int32_t(start + i)};
  }
  return best;
}
