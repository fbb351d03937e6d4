// Connected regions of a byte mask, held as runs along rows.
#pragma once

#include <cstring>
#include <numeric>
#include <vector>

#include "kernels/table.h"

namespace jv {

struct Run {
  int y, left, right, region;  // columns [left, right); regions are numbered below the run count
};

// The runs where `mask`, which holds only 0 and 1, equals `value`.
inline std::vector<Run> find_regions(const uint8_t* mask, int height, int width, uint8_t value,
                                     bool diagonals_connect) {
  std::vector<Run> runs;
  runs.reserve(4 * height);
  const auto root = [&](int i) {
    while (runs[i].region != i) i = runs[i].region = runs[runs[i].region].region;
    return i;
  };
  size_t above = 0;
  for (int y = 0; y < height; ++y) {
    const uint8_t* row = mask + Size(y) * width;
    const auto find = [&](int from, int wanted) {
      const void* at = std::memchr(row + from, wanted, width - from);
      return at ? int(static_cast<const uint8_t*>(at) - row) : width;
    };
    const size_t row_start = runs.size();
    for (int left = find(0, value); left < width;) {
      const int right = find(left, !value), own = int(runs.size());
      runs.push_back({y, left, right, own});
      while (above < row_start && runs[above].right + diagonals_connect <= left) ++above;
      for (size_t i = above; i < row_start && runs[i].left < right + diagonals_connect; ++i)
        runs[root(own)].region = root(int(i));
      left = find(right, value);
    }
    above = row_start;
  }
  for (size_t i = 0; i < runs.size(); ++i) runs[i].region = root(int(i));
  return runs;
}

}  // namespace jv
