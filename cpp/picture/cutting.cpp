#include "picture/cutting.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/dispatch.h"

namespace jv {
namespace {

double cubic(double x) {
  x = std::abs(x);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

class Axis {
 public:
  Axis(double corner, double zoom, int count, int size, bool continued) : first_(count) {
    constexpr int kWidestVector = 16;
    const double narrowing = std::min(zoom, 1.0), reach = 2 / narrowing;
    const int span = int(2 * reach) + 1;
    taps_ = std::min(span, size), stride_ = (taps_ + kWidestVector - 1) & -kWidestVector;
    weights_.resize(Size(count) * stride_);
    for (int i = 0; i < count; ++i) {
      const double centre = corner + (i + 0.5) / zoom - 0.5, from = std::ceil(centre - reach);
      first_[i] = int(std::clamp<double>(from, 0, size - taps_));
      double total = 0;
      for (int t = 0; t < span; ++t) total += cubic((from + t - centre) * narrowing);
      for (int t = 0; t < span; ++t) {
        const double nearest = std::clamp<double>(from + t, 0, size - 1);
        if (continued || nearest == from + t)
          weights_[Size(i) * stride_ + int(nearest) - first_[i]] +=
              float(cubic((from + t - centre) * narrowing) / total);
      }
    }
  }

  AxisWeights weights() const {
    return {int(first_.size()), taps_, stride_, first_.data(), weights_.data()};
  }

 private:
  int taps_, stride_;
  std::vector<int> first_;
  std::vector<float> weights_;
};

}  // namespace

void cut(const Layers& picture, Cut window, const Layers& out) {
  const Axis down(window.top, window.zoom, out.height, picture.height, window.continued);
  const Axis across(window.left, window.zoom, out.width, picture.width, window.continued);
  for (Size p = 0; p < picture.count; ++p)
    kernels().scale_plane(picture.data + p * picture.height * picture.width, picture.width,
                          down.weights(), across.weights(), out.data + p * out.height * out.width);
}

}  // namespace jv
