// The search for one point in one frame.
//
// Its pose has rivals: its prediction, the motions of other points, and a descent through the
// pyramid. The one that leaves the least residual close to the point wins, so that a point at an
// object's edge goes with its own side.
#pragma once

#include <cmath>

#include "tracking/judge.h"

namespace jv {

struct Sought {
  const Reference* reference;
  Pose last;    // in the frame before
  Place guess;  // where it is expected
  Place base;   // it is sought no further than the range from here
};

struct Found {
  Pose pose;
  float confidence;  // 0 if the point was not found
  Renewal renewal;
};

struct Frames {
  const Frame &before, &now;
  double range;  // pixels
  Judge judge;
};

class Pursuit {
 public:
  static constexpr int kMostMotions = 8;

  Pursuit(const Sought& point, const Frames& frames);

  // Tries the prediction and these motions and, if nothing fits, descends.
  void improve(const Motion* const* motions, int count);
  // For a poor fit: a fine texture gives no slope to follow towards a large turn or zoom.
  void try_turns();
  // In noise, or on faint texture, more pixels place a point better if they all move with it.
  void widen();
  // A point that is not `supported` by others must fit cleanly.
  Found conclude(bool supported) const;

  Place origin() const { return place_of(point_.last); }
  Motion motion() const { return motion_between(point_.last, pose()); }
  const Fit* fit() const { return cost_ < INFINITY ? &fit_ : nullptr; }
  bool is_clean() const { return fit() && frames_.judge.is_clean(fit_); }
  // What is left of the residual lies away from the point, so other motions nearby will not win.
  bool is_settled() const {
    return is_plausible() && frames_.judge.core_misfit(fit_) < Judge::kSuspect;
  }
  bool is_plausible() const {
    return fit() && frames_.judge.is_plausible(fit_) &&
           !(may_have_left_ && frames_.judge.whole_misfit(fit_) > Judge::kUniform);
  }

 private:
  static constexpr int kMostTried = 20;
  struct Tried {
    float x, y, xx, xy;
    float core;  // the residue; infinite if it was not measured
  };

  Pose pose() const { return point_.reference->point_of(fit_.pose); }
  bool is_within_range(const Pose& pose) const;
  bool note_if_new(const Pose& pose);
  void try_best(const Subset& subset, const Pose* rivals, int count);
  bool is_contested() const;

  Sought point_;  // its pose is relative to its reference
  const Frames& frames_;
  Place fallback_;  // where it is put if nothing fits: it goes with the nearest that did
  Fit fit_{};
  float cost_ = INFINITY;
  bool descended_ = false;
  bool may_have_left_ =
      false;  // with a neighbour; the right place could then not be among the rivals
  int tried_count_ = 0;
  Tried tried_[kMostTried];
};

}  // namespace jv
