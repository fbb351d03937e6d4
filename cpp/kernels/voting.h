// Slides a template over maps of evidence:
//
//   score(p) = sum over its terms t of weight(t) maps[offset(t) + p]
#pragma once

// The best score for p in [0, count), and that p. `maps` must extend kVoteBlock beyond every read.
// Levels and weights must be small enough that a score fits 16 bits.
Vote best_place(const int16_t* maps, const VoteTerm* terms, Size term_count, Size count) {
  using Shorts = uint16_t __attribute__((vector_size(4 * kLanes)));  // partial sums may wrap
  constexpr int kWidth = 2 * kLanes, kVectors = 8;
  static_assert(kWidth * kVectors <= kVoteBlock);
  Vote best = {INT16_MIN - 1, 0};
  for (Size start = 0; start < count; start += kWidth * kVectors) {
    Shorts sums[kVectors] = {};
    for (const VoteTerm* term = terms; term < terms + term_count; ++term) {
      JV_UNROLL
      for (int i = 0; i < kVectors; ++i)
        sums[i] += load<Shorts>(maps + term->offset + start + i * kWidth) * uint16_t(term->weight);
    }
    int16_t scores[kWidth * kVectors], highest = INT16_MIN;
    const int valid = int(lesser<Size>(kWidth * kVectors, count - start));
    JV_UNROLL
    for (int i = 0; i < kVectors; ++i) store(scores + i * kWidth, sums[i]);
    for (int i = 0; i < valid; ++i) highest = greater(highest, scores[i]);
    for (int i = 0; highest > best.score; ++i)
      if (scores[i] == highest) best = {highest, int32_t(start + i)};
  }
  return best;
}
