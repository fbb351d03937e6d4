// What a point looked like where it started, or where its look was last renewed.
#pragma once

#include "tracking/frame.h"

namespace jv {

struct Reference {
  std::shared_ptr<float[]> owner;
  const float* centre;  // the pixel nearest to the point
  Size stride;
  Tile inside;   // the offsets from it that lie in the frame
  float dx, dy;  // from it to the point
  // If it has replaced the point's first reference: that, and the point's pose when it did.
  std::shared_ptr<const Reference> first = nullptr;
  Pose born = kAtRest;

  void cut(int side, Subset& out) const;
  Pose centre_of(const Pose& point) const { return beside(point, -dx, -dy); }
  Pose point_of(const Pose& centre_pose) const { return beside(centre_pose, dx, dy); }
};

// Of a point anywhere, which is moved into the plane. It does not own its pixels.
Reference reference_in(const Plane& plane, Place point);

// They keep the frame's pixels or, if that is less, copies of those around each point.
std::vector<Reference> references_in(const Frame& frame, const std::vector<Place>& points);

// What a point should be compared with from now on.
enum Renewal : uint8_t { kSameReference, kThisFrame, kFirstReference };

// `poses` are those in `frame`.
std::vector<Reference> renewed(std::vector<Reference> references, const Frame& frame,
                               const std::vector<Pose>& poses, const uint8_t* renewals);

}  // namespace jv
