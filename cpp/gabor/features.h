// Statistics of an image's responses, gathered while each tile of them is in cache.
#pragma once

#include "gabor/dense.h"

namespace jv {

struct Features {
  Part part;             // not the complex one
  const float* weights;  // [height][width], or null
  int block_rows, block_columns;
  float *mean, *variance;  // [block][block][channels]; NaN where a block has no weight
  Maxima maxima;           // of the whole image; not wanted if it has no groups
};

void gather_features(const DenseSource& source, const Image& image, const Features& out,
                     int threads);

}  // namespace jv
