#include "gabor/dense.h"

#include "runtime/dispatch.h"
#include "runtime/parallel.h"
#include "runtime/require.h"

namespace jv {

float checked_mean(const Image& image) {
  float mean = 0;
  require(kernels().survey(image, &mean),
          "image holds NaN, infinity or values too large for float32");
  return mean;
}

void for_each_image(const Image& first, Size count, double nanoseconds_each, int threads,
                    const std::function<void(Size, Image, int)>& task) {
  constexpr Size kPixelBytes[] = {1, 2, 4, 8};
  const Size bytes = Size(first.height) * first.width * kPixelBytes[int(first.pixel)];
  const bool by_image = count >= threads;
  const int outer = by_image ? useful_threads(threads, nanoseconds_each * count) : 1;
  parallel_for(count, outer, [&](Size i) {
    Image image = first;
    image.data = static_cast<const char*>(first.data) + i * bytes;
    task(i, image, by_image ? 1 : threads);
  });
}

void transform(const DenseSource& source, const Image& first, Size count, Part part, float* out,
               int threads) {
  // Beyond this an output no longer stays in cache, and reading it before writing it is waste.
  constexpr Size kCachedBytes = 12 << 20;
  const int floats = source.channels() * (part == Part::kComplex ? 2 : 1);
  const Size row = Size(first.width) * floats;
  const bool bypass_cache = count * first.height * row * Size(sizeof(float)) > kCachedBytes;
  for_each_image(first, count, source.nanoseconds(first), threads, [&](Size i, Image image, int n) {
    source.visit(image, false, n, [&](Tile tile, const auto& compute) {
      float* corner = out + (i * first.height + tile.top) * row + Size(tile.left) * floats;
      compute({corner, row, floats, part, bypass_cache});
    });
  });
}

}  // namespace jv
