// A frame as the tracker reads it: a pyramid of floats.
#pragma once

#include <memory>
#include <vector>

#include "runtime/memory.h"
#include "tracking/poses.h"

namespace jv {

class Frame {
 public:
  // Throws std::invalid_argument if a pixel is not finite.
  explicit Frame(const Image& image);

  int levels() const { return int(planes_.size()); }
  const Plane& level(int level) const { return planes_[level]; }  // point p is at p / 2^level
  float range() const { return range_; }
  // out(u) = frame(pose.position + pose.linear u), for a map that is about a similarity.
  void resample(const Pose& pose, int height, int width, float* out) const;
  bool contains(Place p) const;
  const std::shared_ptr<float[]>& pixels() const { return finest_; }

 private:
  std::shared_ptr<float[]> finest_;
  Buffer<float> coarser_;
  std::vector<Plane> planes_;
  float range_;
};

}  // namespace jv
