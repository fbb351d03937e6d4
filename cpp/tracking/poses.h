// Arithmetic of poses: a position, a linear map and a gain.
#pragma once

#include "kernels/table.h"

namespace jv {

struct Place {
  double x, y;
};

constexpr Pose kAtRest = {0, 0, 1, 0, 0, 1, 1};

inline double squared_distance(Place a, Place b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}
inline Place place_of(const Pose& pose) { return {pose.x, pose.y}; }
inline Pose placed(Pose pose, Place at) { return pose.x = at.x, pose.y = at.y, pose; }
inline float area_of(const Pose& pose) { return pose.xx * pose.yy - pose.xy * pose.yx; }

// The pose of the point that started at this offset from the given one.
inline Pose beside(const Pose& p, double dx, double dy) {
  return placed(p, {p.x + p.xx * dx + p.xy * dy, p.y + p.yx * dx + p.yy * dy});
}

// b's map and gain, then a's; at a's position.
inline Pose after(const Pose& a, const Pose& b) {
  return {a.x,
          a.y,
          a.xx * b.xx + a.xy * b.yx,
          a.xx * b.xy + a.xy * b.yy,
          a.yx * b.xx + a.yy * b.yx,
          a.yx * b.xy + a.yy * b.yy,
          a.gain * b.gain};
}

// Of the map and the gain.
inline Pose inverse(const Pose& p) {
  const float unit = 1 / area_of(p);
  return {p.x, p.y, p.yy * unit, -p.xy * unit, -p.yx * unit, p.xx * unit, 1 / p.gain};
}

struct Motion {  // of the neighbourhood of a place, from one frame to the next
  Place from;
  Pose to;
};

inline Motion motion_between(const Pose& a, const Pose& b) {
  return {place_of(a), after(b, inverse(a))};
}
inline Pose carried(const Pose& pose, const Motion& by) {
  return after(beside(by.to, pose.x - by.from.x, pose.y - by.from.y), pose);
}

}  // namespace jv
