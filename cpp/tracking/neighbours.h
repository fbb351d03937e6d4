// The nearest few of a set of points, from a grid of buckets.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "tracking/poses.h"

namespace jv {

class Neighbours {
 public:
  static constexpr int kMost = 8;

  // Points outside a frame of this size count as on its edge.
  Neighbours(const std::vector<Place>& points, int height, int width)
      : per_pixel_(std::sqrt((points.size() / kPerBucket + 1) / (double(height) * width))),
        rows_(int(height * per_pixel_) + 1),
        columns_(int(width * per_pixel_) + 1),
        starts_(Size(rows_) * columns_ + 1),
        sorted_(points.size()) {
    for (Place p : points) ++starts_[bucket(p)];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (size_t i = 0; i < points.size(); ++i)
      sorted_[--starts_[bucket(points[i])]] = {float(points[i].x), float(points[i].y), int(i)};
  }

  // Writes the indices of up to `wanted` points near p, nearest first, and returns their number.
  // They are the nearest within the least square of buckets that holds so many.
  int near(Place p, int wanted, int (&found)[kMost]) const {
    const int row = cell(p.y, rows_), column = cell(p.x, columns_);
    const auto each_span = [&](int reach, auto f) {
      const int left = std::max(column - reach, 0), right = std::min(column + reach + 1, columns_);
      for (Size y = std::max(row - reach, 0); y < std::min(row + reach + 1, rows_); ++y)
        f(starts_[y * columns_ + left], starts_[y * columns_ + right]);
    };
    wanted = std::min<int>(wanted, sorted_.size());
    int reach = 1;
    for (int count = 0; each_span(reach, [&](int a, int b) { count += b - a; }), count < wanted;
         count = 0)
      reach += 1 + reach / 2;
    float distances[kMost];
    int count = 0;
    each_span(reach, [&](int first, int end) {
      const int step = 1 + (end - first) / kMostRead;  // a crowd is only sampled
      for (int i = first; i < end; i += step) {
        const float x = sorted_[i].x - float(p.x), y = sorted_[i].y - float(p.y), d = x * x + y * y;
        if (count == wanted && !(d < distances[count - 1])) continue;
        int slot = count < wanted ? count++ : count - 1;
        for (; slot > 0 && d < distances[slot - 1]; --slot)
          distances[slot] = distances[slot - 1], found[slot] = found[slot - 1];
        distances[slot] = d, found[slot] = sorted_[i].index;
      }
    });
    return count;
  }

 private:
  static constexpr double kPerBucket = 1;
  static constexpr int kMostRead = 64;
  struct Entry {
    float x, y;
    int index;
  };
  int cell(double x, int cells) const {
    return int(std::min(cells - 1.0, x > 0 ? x * per_pixel_ : 0));
  }
  Size bucket(Place p) const { return Size(cell(p.y, rows_)) * columns_ + cell(p.x, columns_); }

  double per_pixel_;
  int rows_, columns_;
  std::vector<int> starts_;
  std::vector<Entry> sorted_;
};

}  // namespace jv
