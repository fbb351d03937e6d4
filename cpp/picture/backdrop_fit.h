// What the border of a picture says about the backdrop behind all of it.
#pragma once

#include <array>

#include "kernels/table.h"

namespace jv {

constexpr int kSamplesPerSide = 48, kSamples = 4 * kSamplesPerSide;
using Misses = std::array<float, kSamples>;  // of the fit, at samples along the border

float quantile(Misses misses, double share);

// Fits a quadratic surface per colour to the border, of which the object may cover about half.
// With a plate there is nothing to fit.
Misses fit_backdrop(const Layers& layers, Backdrop& backdrop);

// The typical miss that is noise, and not a smooth error of the fit.
float measure_grain(const Layers& layers);

}  // namespace jv
