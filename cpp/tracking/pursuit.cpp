#include "tracking/pursuit.h"

#include "runtime/dispatch.h"

namespace jv {
namespace {

// In square pixels: poses that count as one, and poses that count as two.
constexpr float kSamePlace = 0.4f, kOtherPlace = 1.5f;
constexpr float kMostDrift = 9;  // square pixels by which the first reference may correct a point
constexpr float kLeastLikeFirst = 0.5f;  // correlation
constexpr float kWorthWidening = 1e-3f;  // the variance of a position that is due to noise
constexpr int kTopLevel = 5;             // above it, a subset spans most of a frame
constexpr float kReachOfALevel = 3;      // its own pixels

// Up to four times larger or smaller, and nearly five times as long as wide.
bool is_credible(const Fit& fit, const Pose& before) {
  const Pose& p = fit.pose;
  const float area = area_of(p), size = p.xx * p.xx + p.xy * p.xy + p.yx * p.yx + p.yy * p.yy;
  return area > 1 / 16.0f && area < 16 && size < 5 * area && fit.inside > 0.15f &&
         p.gain * kMostGainChange > before.gain && p.gain < before.gain * kMostGainChange;
}

Fit align_anew(const Reference& reference, int side, const Frames& frames, const Pose& point,
               const Pose& predicted) {
  Subset subset;
  Comparison seen;
  reference.cut(side, subset);
  const Pose start = reference.centre_of(point);
  compare(subset, frames.now.level(0), start, seen);
  return align(subset, frames.now.level(0), start, seen, predicted, frames.judge.noise);
}

}  // namespace

Pursuit::Pursuit(const Sought& point, const Frames& frames)
    : point_(point), frames_(frames), fallback_(point.guess) {
  point_.last = after(point.last, inverse(point.reference->born));
}

bool Pursuit::is_within_range(const Pose& pose) const {
  return squared_distance(place_of(pose), point_.base) <= (frames_.range + 1) * (frames_.range + 1);
}

bool Pursuit::note_if_new(const Pose& rival) {
  if (tried_count_ == kMostTried || !frames_.now.contains(place_of(rival)) ||
      !is_within_range(rival))
    return false;
  const Tried own = {float(rival.x), float(rival.y), rival.xx, rival.xy, INFINITY};
  const auto is_same = [&](float x, float y, float xx, float xy) {
    x -= own.x, y -= own.y, xx -= own.xx, xy -= own.xy;
    return x * x + y * y + 100 * (xx * xx + xy * xy) < kSamePlace;  // maps count 10 pixels out
  };
  if (const Pose best = pose(); fit() && is_same(best.x, best.y, best.xx, best.xy)) return false;
  for (int k = 0; k < tried_count_; ++k)
    if (is_same(tried_[k].x, tried_[k].y, tried_[k].xx, tried_[k].xy)) return false;
  tried_[tried_count_++] = own;
  return true;
}

// The rivals are the last that were noted. Only the most promising is aligned.
void Pursuit::try_best(const Subset& subset, const Pose* rivals, int count) {
  const Plane& plane = frames_.now.level(0);
  Comparison comparisons[2], *seen = comparisons, *best_seen = comparisons + 1;
  float least =
      1.5f * cost_ + 0.1f * (subset.xx + subset.yy);  // aligning will gain about this much
  const float good_enough = Judge::kClean * (subset.xx + subset.yy);
  const Pose* best = nullptr;
  for (int k = 0; k < count; ++k) {
    compare(subset, plane, point_.reference->centre_of(rivals[k]), *seen);
    const bool is_beyond_rivalry = seen->mean_square < good_enough;
    float promise = 0;
    if (!is_beyond_rivalry && (count > 1 || fit())) {
      const Residues residues = kernels().measure_residues(subset, *seen);
      promise = residues.core + residues.all;
      tried_[tried_count_ - count + k].core = residues.core;
    }
    if (promise < least) least = promise, best = rivals + k, std::swap(seen, best_seen);
    if (is_beyond_rivalry) break;
  }
  if (!best) return;
  const Fit own = align(subset, plane, point_.reference->centre_of(*best), *best_seen, *best,
                        frames_.judge.noise);
  const float cost = own.residues.core + 0.03f * own.residues.all;  // the core may be flat
  if (cost < cost_ && is_credible(own, point_.last) && is_within_range(own.pose))
    fit_ = own, cost_ = cost;
}

void Pursuit::improve(const Motion* const* motions, int count) {
  Pose rivals[kMostMotions + 3];
  int fresh = 0;
  const auto enter = [&](const Pose& rival) { rivals[fresh] = rival, fresh += note_if_new(rival); };
  // The first that fits cleanly is taken, so a guess from outside leads.
  if (squared_distance(point_.base, origin()) > 0) enter(placed(point_.last, point_.base));
  for (int k = 0; k < count; ++k) enter(carried(point_.last, *motions[k]));
  enter(placed(point_.last, point_.guess)), enter(placed(point_.last, point_.base));
  if (count) {
    fallback_ = place_of(carried(point_.last, *motions[0]));
    may_have_left_ |= !frames_.now.contains(fallback_);
  }
  if (!fresh && (descended_ || is_plausible())) return;
  Subset subset;
  point_.reference->cut(kNearSide, subset);
  try_best(subset, rivals, fresh);
  if (descended_ || is_plausible()) return;
  descended_ = true;
  int top = std::min(frames_.now.levels() - 1, kTopLevel);
  while (top > 0 && kReachOfALevel * (1 << (top - 1)) >= frames_.range) --top;
  rivals[0] =
      placed(point_.last, descend(frames_.before, frames_.now, origin(), point_.guess, top));
  if (note_if_new(rivals[0])) try_best(subset, rivals, 1);
}

void Pursuit::try_turns() {
  if (!fit() || frames_.judge.misfit(fit_) < Judge::kSuspect) return;
  constexpr float kTurns[][2] = {{0.98f, 0.2f}, {0.98f, -0.2f}, {0.91f, 0.41f}, {0.91f, -0.41f},
                                 {1.2f, 0},     {0.83f, 0}};  // zoom times cosine and sine
  Pose rivals[std::size(kTurns)];
  int fresh = 0;
  for (const auto& [c, s] : kTurns) {
    rivals[fresh] = after(placed({0, 0, c, -s, s, c, 1}, place_of(pose())), point_.last);
    fresh += note_if_new(rivals[fresh]);
  }
  Subset subset;
  point_.reference->cut(kNearSide, subset);
  try_best(subset, rivals, fresh);
}

void Pursuit::widen() {
  const Judge& judge = frames_.judge;
  const float due_to_noise = judge.noise / (fit_.residues.all + 1e-30f);
  if (!fit() || fit_.uncertainty * due_to_noise * due_to_noise <= kWorthWidening ||
      judge.whole_misfit(fit_) > Judge::kUniform + fit_.uncertainty)
    return;
  constexpr float kMoreResidual = 1.5f, kDeviations = 7;
  const Fit wide = align_anew(*point_.reference, kWideSide, frames_, pose(), point_.last);
  if (wide.residues.all < kMoreResidual * std::max(fit_.residues.all, judge.noise) &&
      squared_distance(place_of(wide.pose), place_of(fit_.pose)) <
          kDeviations * kDeviations * fit_.uncertainty &&
      is_credible(wide, point_.last))
    fit_ = wide;
}

// Whether the fit is poor close to the point, and another place does about as well there.
bool Pursuit::is_contested() const {
  float rival = INFINITY;
  for (int k = 0; k < tried_count_; ++k)
    if (squared_distance({tried_[k].x, tried_[k].y}, place_of(pose())) > kOtherPlace)
      rival = std::min(rival, tried_[k].core);
  const float floor = Judge::kClean * fit_.slope + frames_.judge.noise + 1e-30f;
  return frames_.judge.core_misfit(fit_) * (fit_.residues.core + floor) / (rival + floor) >
         Judge::kPlausible;
}

Found Pursuit::conclude(bool supported) const {
  const Judge& judge = frames_.judge;
  const Reference& reference = *point_.reference;
  const Place likeliest = is_plausible() ? place_of(pose()) : fallback_;
  const Found lost = {after(placed(point_.last, likeliest), reference.born), 0, kSameReference};
  if (!fit()) return lost;
  const auto found = [&](const Pose& at, const Fit& by, Renewal renewal) {
    const float confidence = std::max(Judge::correlation(by) * by.conditioning, 1e-6f);
    return frames_.now.contains(place_of(at)) ? Found{at, confidence, renewal} : lost;
  };
  const Pose own = after(pose(), reference.born);
  if (reference.first) {
    // Renewals add up their errors, and could follow anything that comes slowly enough.
    const Fit first = align_anew(*reference.first, kNearSide, frames_, own, own);
    const Pose direct = reference.first->point_of(first.pose);
    if (judge.is_plausible(first) && !judge.has_changed(first) && is_credible(first, own) &&
        squared_distance(place_of(direct), place_of(own)) < kMostDrift)
      return found(direct, first, kFirstReference);
    if (!(Judge::correlation(first) > kLeastLikeFirst)) return lost;
  }
  if (!is_plausible() || !(supported || is_clean()) || is_contested()) return lost;
  return found(own, fit_, judge.has_changed(fit_) ? kThisFrame : kSameReference);
}

}  // namespace jv
