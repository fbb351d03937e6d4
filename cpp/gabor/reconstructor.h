// Turns graphs into pictures; holds a bank's dual wavelets, folded for one radius.
#pragma once

#include <memory>
#include <vector>

#include "gabor/plan.h"
#include "runtime/memory.h"

namespace jv {

struct Pictures {  // strides count floats
  float* data;
  int height, width;
  Size row_stride, stride;
};

class Reconstructor {
 public:
  // `duals` is [2 * channels][side][side]: the dual of each of a jet's floats around its
  // vertex, where side = 2 floor(radius + 1/2) + 1.
  Reconstructor(std::shared_ptr<const Plan> plan, const double* duals, int side, double radius);

  const Plan& plan() const { return *plan_; }

  // `graphs` graphs of `count` vertices each give as many images.
  void run(const double* points, const float* jets, Size graphs, Size count, const Pictures& out,
           int threads) const;

  // The pixels within `area` that a graph may paint.
  Tile extent(const double* points, Size count, Tile area) const;
  // Writes one tile of a graph's image.
  void paint(const double* points, const float* jets, Size count, Tile tile, float* image,
             Size row_stride) const;

 private:
  std::shared_ptr<const Plan> plan_;
  Buffer<float> values_;
  std::vector<int> sources_;
  std::vector<float> signs_;
  DualBasis basis_{};
};

}  // namespace jv
