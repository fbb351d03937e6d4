// A picture in a frame of zeros, so that each of E's shifts is an offset into a flat array.
#pragma once

#include <vector>

#include "experiment/jit.h"
#include "gabor/reconstructor.h"
#include "runtime/memory.h"

namespace jv {

struct Framing {
  int height, width, max_shift;
  bool operator==(const Framing& other) const {
    return height == other.height && width == other.width && max_shift == other.max_shift;
  }
};

class Framed {
 public:
  Framed(const JitKernels& jit, Framing framing);  // blank

  void take(const float* picture);
  void draw(const Reconstructor& reconstructor, const double* points, const float* jets,
            Size count);

  Framing framing() const { return framing_; }
  const float* row(int y) const { return origin_ + y * stride_; }
  double blank_error() const;

 private:
  friend class Comparer;
  void summarise();

  JitKernels jit_;
  Framing framing_;
  Size stride_;
  Buffer<float> memory_;
  float* origin_;
  std::vector<uint8_t> bits_;  // one for each float: whether it is not 0
  Size bit_origin_;
  Tile written_{};  // all else is 0
  std::vector<Size> spans_;
  Summary summary_{};
};

// Computes E, in working memory of its own.
class Comparer {
 public:
  explicit Comparer(const Framed& model);

  // `next_truth` is fetched into the cache meanwhile.
  double operator()(const Framed& truth, const Framed& image, const Framed& next_truth);

 private:
  std::vector<Size> spans_;
  std::vector<double> sums_;
};

}  // namespace jv
