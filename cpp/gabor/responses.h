// An image's Gabor responses on the decimated grids, and the threaded jobs that make and read them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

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

  static void transform(const std::shared_ptr<const Plan>& plan, const Image& image,
                        const DenseOutput& out, int threads);

 private:
  // Only the nodes that the pixel rows [top, bottom] read.
  Responses(std::shared_ptr<const Plan> plan, const Image& image, float mean, int top, int bottom,
            int threads);
  void allocate(int top, int bottom);

  std::shared_ptr<const Plan> plan_;
  int height_, width_;
  Size bytes_ = 0;
  Buffer<float> memory_;
  std::vector<Grid> bands_;
};

// The dense transform of `count` images that follow each other in memory, as do their outputs.
void transform(const std::shared_ptr<const Plan>& plan, const Image& first, Size count, float* out,
               bool magnitude, int threads);

// Jets anywhere in the plane, by the grids or by direct sums, whichever is less work. `ready`, if
// given, holds this image's responses.
void jets_at(const std::shared_ptr<const Plan>& plan, const Image& image, const Responses* ready,
             const double* points, Size count, float* jets, int threads);

// Runs task(index, image, threads for that image) over images that follow each other in memory.
void for_each_image(const Bank& bank, const Image& first, Size count, int threads,
                    const std::function<void(Size, Image, int)>& task);

}  // namespace jv
