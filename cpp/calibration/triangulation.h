// What one tracked point says about the cameras of its frames, in a robust bundle adjustment.
#pragma once

#include <array>
#include <vector>

#include "kernels/table.h"

namespace jv {

constexpr int kUnknowns = 8;  // of a frame's camera

using Projection = std::array<std::array<double, 4>, 3>;

class TrackedPoint {
 public:
  explicit TrackedPoint(int frames) : sightings_(frames) {}

  // Intersects the rays, and then takes Gauss-Newton steps on the reprojection error under Cauchy's
  // loss. Each frame has a camera, an (x, y) in `seen` and a weight.
  void triangulate(const Projection* cameras, const double* seen, const double* weights,
                   double robust_scale);

  const std::array<double, 3>& world() const { return world_; }
  double weight_in(int frame) const { return sightings_[frame].weight; }
  // The RMS of the residuals, over the freedom that triangulation leaves.
  double miss(const double* weights) const;

  // `slopes` has each frame's derivatives of its projection. Adds to each frame's block of the
  // Hessian and to its gradient, and writes the 3 x (frames * kUnknowns) matrix C for which
  // eliminating the point takes C'C from the Hessian.
  void add_to(const Projection* slopes, double* blocks, double* gradients, double* coupling) const;

 private:
  struct Sighting {
    double place[2], residual[2], slope[2][3];  // of the reprojected point, by the world's
    double depth, weight;
  };
  std::vector<Sighting> sightings_;
  std::array<double, 3> world_{};
  double factor_[3][3] = {};  // lower Cholesky factor of the point's information
};

}  // namespace jv
