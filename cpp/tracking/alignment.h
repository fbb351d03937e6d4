// Aligns one subset with a frame: inverse-compositional Gauss-Newton for shift, linear map and
// brightness (Baker and Matthews), with robust weights.
#pragma once

#include "tracking/reference.h"

namespace jv {

struct Fit {
  Pose pose;  // of the subset's centre
  Residues residues;
  float mean_square;   // of the residual, under the robust weights
  float slope;         // the mean square of the subset's
  float variance;      // of the subset
  float uncertainty;   // the variance of the position along its worse axis, in square pixels
  float conditioning;  // twice the least eigenvalue of the structure tensor over its trace
  float inside;        // the share of the subset that is in the frame
  bool is_wide;
};

// Compares at a pose anywhere, trusting all pixels.
void compare(const Subset& subset, const Plane& plane, const Pose& pose, Comparison& out);

// `seen` is the comparison at `start`. The linear map keeps to that of `predicted` unless the
// pixels say otherwise. `noise` is the variance that the residual has anyway.
Fit align(const Subset& subset, const Plane& plane, Pose start, Comparison& seen,
          const Pose& predicted, float noise);

// Where a point has gone, by shifts from `top_level` down to half the size, starting at `guess`.
Place descend(const Frame& before, const Frame& now, Place from, Place guess, int top_level);

// The motion of all that is around a place, under any turn, from the coarsest level down.
Motion overall_motion(const Frame& before, const Frame& now, Place around);

// Its conditioning, or 0 if there is nothing to track.
float first_confidence(const Reference& reference, const Frame& frame);

}  // namespace jv
