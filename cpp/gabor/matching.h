// Threaded displacement and matching of many jets.
#pragma once

#include <vector>

#include "gabor/responses.h"
#include "runtime/dispatch.h"
#include "runtime/parallel.h"

namespace jv {

constexpr Size kVerticesPerTask = 512;

inline void displace(const Bank& bank, const float* targets, const float* found, Size count,
                     float ridge, float* shifts, float* conditioning, int threads) {
  const Size row = 2 * bank.channels;
  parallel_chunks(count, kVerticesPerTask, useful_threads(threads, 0.3 * row * count),
                  [&](Size i, Size n) {
                    kernels().displace(bank, targets + i * row, found + i * row, n, ridge,
                                       shifts + 2 * i, conditioning + i);
                  });
}

// Vertex i is sought in views[view_of[i]], starting from out.points.
inline void match(const Bank& bank, const std::vector<Grids>& views, const int32_t* view_of,
                  const float* targets, Size count, int rounds, float ridge, const Matches& out,
                  int threads) {
  const Size row = 2 * bank.channels;
  parallel_chunks(count, kVerticesPerTask, useful_threads(threads, 0.6 * row * rounds * count),
                  [&](Size i, Size n) {
                    kernels().match(bank, views.data(), view_of + i, targets + i * row, n, rounds,
                                    ridge,
                                    {out.points + 2 * i, out.jets + i * row, out.agreement + i,
                                     out.conditioning + i, out.strength + i});
                  });
}

}  // namespace jv
