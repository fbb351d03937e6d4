// Undoes PNG's row filters (PNG specification, section 9), for 8-bit samples.
#pragma once

#include "kernels/table.h"

namespace jv {

// Each of `rows` is a filter type and then width * channels bytes. False for an unknown type.
bool unfilter_png(const uint8_t* rows, Size height, Size width, int channels, uint8_t* pixels);

}  // namespace jv
