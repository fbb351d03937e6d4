// Jets of any wavelets, by threaded direct sums.
#pragma once

#include <cmath>
#include <vector>

#include "gabor/dense.h"
#include "runtime/dispatch.h"
#include "runtime/parallel.h"
#include "runtime/require.h"

namespace jv {

class WaveletList {
 public:
  WaveletList(std::vector<Wavelet> each, bool dc_free) : each_(std::move(each)), dc_free_(dc_free) {
    constexpr int kLargestRadius = 2047;
    for (const Wavelet& w : each_) {
      require(std::min(w.radius_x, w.radius_y) >= 0 &&
                  std::max(w.radius_x, w.radius_y) <= kLargestRadius,
              "a wavelet's radius is out of range");
      nanoseconds_ += 20 + 0.1 * (2 * w.radius_x + 8) * (2 * w.radius_y + 1);
    }
  }

  Size channels() const { return Size(each_.size()); }
  double nanoseconds() const { return nanoseconds_; }  // roughly, for one point

  void sum(const Image& image, const double* points, Size count, float* jets, int threads) const {
    require(std::all_of(points, points + 2 * count, [](double x) { return std::abs(x) < 1e9; }),
            "points must be finite and within 1e9 pixels");
    const Wavelets wavelets = {each_.data(), int(each_.size()), dc_free_};
    parallel_chunks(count, 16, useful_threads(threads, nanoseconds_ * count), [&](Size i, Size n) {
      kernels().sum_wavelets(wavelets, image, points + 2 * i, n, jets + i * 2 * channels());
    });
  }

 private:
  std::vector<Wavelet> each_;
  bool dc_free_;
  double nanoseconds_ = 0;
};

}  // namespace jv
