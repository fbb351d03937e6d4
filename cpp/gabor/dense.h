// Dense responses, which are made a tile at a time: whole, or only to be summarised.
#pragma once

#include <functional>

#include "kernels/table.h"

namespace jv {

// Is given a tile and the function that computes it; several threads may call it at once.
using TileVisitor = std::function<void(Tile, const std::function<void(const DenseOutput&)>&)>;

class DenseSource {
 public:
  virtual ~DenseSource() = default;
  virtual int channels() const = 0;
  virtual bool gives(Part part) const = 0;
  virtual double nanoseconds(const Image& image) const = 0;  // roughly
  // `small` tiles fit a cache, and do not depend on the number of threads.
  // Throws std::invalid_argument if a pixel is not finite.
  virtual void visit(const Image& image, bool small, int threads, const TileVisitor&) const = 0;
};

// Throws std::invalid_argument if a pixel is not finite.
float checked_mean(const Image& image);

// Runs task(index, image, threads for that image) over images that follow each other in memory.
void for_each_image(const Image& first, Size count, double nanoseconds_each, int threads,
                    const std::function<void(Size, Image, int)>& task);

// Of `count` images that follow each other in memory, as do their outputs.
void transform(const DenseSource& source, const Image& first, Size count, Part part, float* out,
               int threads);

}  // namespace jv
