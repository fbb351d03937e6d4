// How good a fit is, given the noise that was measured in this frame.
//
// A misfit is the mean square residual beyond the noise over the mean square slope: the square of
// the shift, in pixels, that would leave as much. It depends on neither contrast nor sharpness.
#pragma once

#include <algorithm>

#include "tracking/alignment.h"

namespace jv {

struct Judge {
  static constexpr float kClean = 0.01f;      // no rival could do better
  static constexpr float kUniform = 0.02f;    // the whole subset moves as one
  static constexpr float kSuspect = 0.04f;    // in most points, it may mean a repeated pattern
  static constexpr float kChanged = 0.05f;    // the reference is outdated
  static constexpr float kExemplary = 0.15f;  // others may try its motion
  static constexpr float kPlausible = 0.33f;  // unrelated patches rarely reach it

  float noise = 0;  // the variance that residuals have anyway
  // Above 1 where the whole frame is known to look different, as when it is blurred.
  float allowance = 1;

  float misfit(const Fit& fit) const { return misfit_of(fit.mean_square, fit); }
  float whole_misfit(const Fit& fit) const { return misfit_of(fit.residues.all, fit); }
  float core_misfit(const Fit& fit) const {
    // So few pixels need more room for noise, and may be flat.
    return std::max(fit.residues.core - 2 * noise, 0.0f) /
           (allowance * (fit.residues.core_slope + 0.05f * fit.slope) + 1e-30f);
  }

  static float correlation(const Fit& fit) { return 1 - fit.mean_square / (2 * fit.variance); }

  bool is_clean(const Fit& fit) const {
    return allowance * whole_misfit(fit) < kClean && correlation(fit) > 0.85f;
  }
  // Unrelated fine textures look like noise, so the correlation must be beyond chance too.
  bool is_plausible(const Fit& fit) const {
    return std::max(core_misfit(fit), misfit(fit)) < kPlausible &&
           correlation(fit) > (fit.is_wide ? 0.4f : 0.55f);
  }
  // A change near the point alone is no reason: it may be about to be covered.
  bool has_changed(const Fit& fit) const {
    return allowance * misfit(fit) * (1 + core_misfit(fit) / (2 * kChanged)) > kChanged;
  }

 private:
  float misfit_of(float mean_square, const Fit& fit) const {
    return std::max(mean_square - 1.3f * noise, 0.0f) /
           (allowance * std::max(fit.slope - noise, 0.2f * fit.slope) + 1e-30f);
  }
};

}  // namespace jv
