// Smoothing and continuing planar float pictures.
#pragma once

#include "kernels/table.h"

namespace jv {

// By (1, 2, 1) / 4 along both axes, in place. The edges are continued.
void blur(float* plane, int height, int width);

// Turns `count` weighted planes into their quotients by `weight`, continued smoothly into where
// the weight is low or 0.
void fill_in(float* planes, int count, const float* weight, int height, int width);

// From RGBA, whose alpha is the object's coverage, and the RGB backdrop `behind`: the RGB colours
// of the object alone, continued beyond its outline, less `sharpening` times their blur.
void lift_object(const uint8_t* seen, const uint8_t* behind, int height, int width,
                 float sharpening, uint8_t* out);

}  // namespace jv
