#include "tracking/reference.h"

#include <algorithm>

#include "runtime/dispatch.h"

namespace jv {

void Reference::cut(int side, Subset& out) const {
  kernels().cut_subset(centre, stride, inside, side, out);
}

Reference reference_in(const Plane& plane, Place point) {
  const auto nearest = [](double x, int size) {
    return int(std::min(size - 1.0, x > 0 ? x : 0) + 0.5);
  };
  const int x = nearest(point.x, plane.width), y = nearest(point.y, plane.height);
  return {nullptr,
          plane.origin + y * plane.stride + x,
          plane.stride,
          {-y, plane.height - y, -x, plane.width - x},
          float(point.x - x),
          float(point.y - y)};
}

std::vector<Reference> references_in(const Frame& frame, const std::vector<Place>& points) {
  constexpr int kHalf = kWideSide / 2, kRows = kWideSide + 1, kColumns = kWideSide + 2;
  const bool shares =
      Size(points.size()) * kRows * kColumns > frame.level(0).stride * frame.level(0).height / 2;
  std::vector<Reference> references;
  references.reserve(points.size());
  for (Place point : points) {
    Reference& own = references.emplace_back(reference_in(frame.level(0), point));
    own.owner = shares ? frame.pixels() : make_shared_buffer<float>(kRows * kColumns);
    if (shares) continue;
    for (int y = 0; y < kRows; ++y)
      std::copy_n(own.centre + (y - kHalf) * own.stride - kHalf, kColumns,
                  own.owner.get() + y * kColumns);
    own.centre = own.owner.get() + kHalf * (kColumns + 1), own.stride = kColumns;
  }
  return references;
}

std::vector<Reference> renewed(std::vector<Reference> references, const Frame& frame,
                               const std::vector<Pose>& poses, const uint8_t* renewals) {
  std::vector<Size> rows;
  std::vector<Place> places;
  for (size_t i = 0; i < references.size(); ++i) {
    if (const auto first = references[i].first; first && renewals[i] == kFirstReference)
      references[i] = *first;
    else if (renewals[i] == kThisFrame) rows.push_back(i), places.push_back(place_of(poses[i]));
  }
  std::vector<Reference> fresh = references_in(frame, places);
  for (size_t k = 0; k < rows.size(); ++k) {
    Reference& old = references[rows[k]];
    fresh[k].first = old.first ? old.first : std::make_shared<Reference>(old);
    fresh[k].born = poses[rows[k]], old = std::move(fresh[k]);
  }
  return references;
}

}  // namespace jv
