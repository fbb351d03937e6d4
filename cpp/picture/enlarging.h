// Segments a reduced copy of a picture, and decides only the outline at full size.
#pragma once

#include "kernels/table.h"

namespace jv {

// Writes 1 for each pixel of the object and 0 for the others.
void mark_from_reduced(const Layers& layers, int factor, float tolerance, uint8_t* object);

}  // namespace jv
