// An image's Gabor responses on the decimated grids, and the threaded jobs that make and read them.
#pragma once

#include <memory>
#include <vector>

#include "gabor/dense.h"
#include "gabor/plan.h"
#include "runtime/memory.h"

namespace jv {

class Responses {
 public:
  // Throws std::invalid_argument if a pixel is not finite.
  Responses(std::shared_ptr<const Plan> plan, const Image& image, int threads);

  const Plan& plan() const { return *plan_; }
  Grids grids() const { return {bands_.data(), height_, width_}; }
  Size bytes() const { return bytes_; }

  // Points outside [-1, width] x [-1, height] are moved to its edge.
  void sample(const double* points, Size count, float* jets, int threads) const;

 private:
  friend class Synthesiser;
  // Only the nodes that the pixel rows [top, bottom] read and, if `dense`, not those of direct
  // bands.
  Responses(std::shared_ptr<const Plan> plan, const Image& image, float mean, int top, int bottom,
            bool dense, int threads);
  void allocate(int top, int bottom, bool dense);

  std::shared_ptr<const Plan> plan_;
  int height_, width_;
  Size bytes_ = 0;
  Buffer<float> memory_;
  std::vector<Grid> bands_;
};

// The dense responses, interpolated from the grids.
class Synthesiser : public DenseSource {
 public:
  explicit Synthesiser(std::shared_ptr<const Plan> plan);
  int channels() const override { return plan_->bank().channels; }
  bool gives(Part) const override { return true; }
  double nanoseconds(const Image& image) const override;
  void visit(const Image& image, bool small, int threads, const TileVisitor&) const override;

 private:
  std::shared_ptr<const Plan> plan_;
};

// Roughly, in nanoseconds. Throws std::invalid_argument if the plan has no bands.
double analysis_cost(const Plan& plan, const Image& image);

// Jets anywhere in the plane, by the grids or by direct sums, whichever is less work. `ready`, if
// given, holds this image's responses.
void jets_at(const std::shared_ptr<const Plan>& plan, const Image& image, const Responses* ready,
             const double* points, Size count, float* jets, int threads);

}  // namespace jv
