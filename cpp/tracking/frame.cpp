#include "tracking/frame.h"

#include <algorithm>
#include <cmath>

#include "runtime/dispatch.h"
#include "runtime/require.h"

namespace jv {
namespace {

constexpr int kSmallestLevel = 20;  // pixels along the shorter side

Plane plane_of(int height, int width) {
  // An odd number of cache lines keeps a column's pixels in different sets.
  return {nullptr, Size((width + 2 * kPlaneMargin + 15) / 16 | 1) * 16, height, width};
}

Size floats_of(const Plane& plane) { return plane.stride * (plane.height + 2 * kPlaneMargin); }

}  // namespace

Frame::Frame(const Image& image) : planes_{plane_of(image.height, image.width)} {
  Size floats = 0;
  while (std::min(planes_.back().height, planes_.back().width) >= 2 * kSmallestLevel) {
    planes_.push_back(plane_of((planes_.back().height + 1) / 2, (planes_.back().width + 1) / 2));
    floats += floats_of(planes_.back());
  }
  finest_ = make_shared_buffer<float>(floats_of(planes_[0])), coarser_ = make_buffer<float>(floats);
  planes_[0].origin = finest_.get() + kPlaneMargin * (planes_[0].stride + 1);
  range_ = kernels().fill_plane(image, planes_[0]);
  require(std::isfinite(range_), "holds NaN, infinity or values too large for float32");
  float* next = coarser_.get();
  for (int i = 1; i < levels(); next += floats_of(planes_[i++])) {
    planes_[i].origin = next + kPlaneMargin * (planes_[i].stride + 1);
    kernels().halve_plane(planes_[i - 1], planes_[i]);
  }
}

void Frame::resample(const Pose& pose, int height, int width, float* out) const {
  // Steps of under two pixels alias only frequencies above those that wavelets are used at.
  constexpr float kLongestStep = 1.9f;
  int level = 0;
  Pose own = pose;
  for (; level + 1 < levels() && area_of(own) > kLongestStep * kLongestStep; ++level)
    own = {own.x / 2, own.y / 2, own.xx / 2, own.xy / 2, own.yx / 2, own.yy / 2, 1};
  kernels().resample_plane(planes_[level], own, height, width, out);
}

bool Frame::contains(Place p) const {
  return p.x >= -0.5 && p.y >= -0.5 && p.x <= planes_[0].width - 0.5 &&
         p.y <= planes_[0].height - 0.5;
}

}  // namespace jv
