// Scores whole cells: each entry is interpolated, reconstructed and compared while it is in cache.
#pragma once

#include <vector>

#include "experiment/framed.h"

namespace jv {

constexpr Size kCameraDoubles = 12;

// As `SampledCells` in src/jetview/kernels/backend.py.
struct SampledCells {
  std::vector<const double*> points;
  std::vector<const float*> jets;
  const double* cameras;
  std::vector<const Framed*> starts;
  std::vector<Size> vertex_bounds, entry_bounds;
  const double *novels, *weights;
  std::vector<const Framed*> truths;
  const bool* is_sample;
  std::vector<double> placed;  // empty for least squares
};

// Writes each entry's E, and that of its heaviest sample unless `nearest` is null.
void score_cells(const JitKernels& jit, const Reconstructor& reconstructor,
                 const SampledCells& cells, double* errors, double* nearest);

}  // namespace jv
