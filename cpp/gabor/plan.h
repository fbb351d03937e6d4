// A bank's filters, laid out as the kernels read them. Immutable, so threads may share one.
#pragma once

#include <array>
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
  std::vector<double> direct;  // the whole envelope at 0, 1, ...; empty to use the grid everywhere
};

class Plan {
 public:
  // Scales run from fine to coarse. `dc` weighs the Gaussian that each wavelet subtracts.
  Plan(const std::vector<ScaleDesign>& scales, int orientations, double dc, bool dc_free);
  // Only the (x, y) wave vectors: enough for displacement and reconstruction.
  explicit Plan(const std::vector<std::array<double, 2>>& wave_vectors);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Bank& bank() const { return bank_; }
  int orientations() const { return orientations_; }  // 0 without bands

 private:
  void set_filters(Band& band, double k, int first_orientation, const std::vector<double>& envelope,
                   bool exchanged);
  Band make_band(const ScaleDesign& scale, int first_orientation, int channel, double dc);
  void set_waves(const std::vector<std::array<double, 2>>& wave_vectors);
  const float* keep(const std::vector<double>& table);

  std::deque<std::vector<float>> tables_;
  std::vector<Band> bands_;
  std::deque<Band> direct_bands_;
  std::vector<Wave> waves_;
  std::vector<int> coarse_first_, scale_ends_;
  int orientations_ = 0;
  Bank bank_{};
};

}  // namespace jv
