// A bank's filters, laid out as the kernels read them. Immutable, so threads may share one.
#pragma once

#include <deque>
#include <vector>

#include "kernels/table.h"

namespace jv {

// One scale as jetview.kernels.design makes it.
struct ScaleDesign {
  double k, width;
  int half_stride, patch_radius;
  std::vector<double> envelope;    // [parity][reach]: taps at 0, 1, ... and at 1/2, 3/2, ...
  std::vector<double> polynomial;  // [taps][kTapTerms]
};

class Plan {
 public:
  // Scales run from fine to coarse. `dc` weighs the Gaussian that each wavelet subtracts.
  Plan(const std::vector<ScaleDesign>& scales, int orientations, double dc, bool dc_free);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Bank& bank() const { return bank_; }

 private:
  Band make_band(const ScaleDesign& scale, int first_orientation, int channel, double dc);
  const float* keep(const std::vector<double>& table);

  std::deque<std::vector<float>> tables_;
  std::vector<Band> bands_;
  std::vector<Wave> waves_;
  Bank bank_{};
};

}  // namespace jv
