#include "tracking/alignment.h"

#include <algorithm>
#include <cmath>

#include "runtime/dispatch.h"

namespace jv {
namespace {

// The unknowns: brightness, shift in x and y, then the linear map's xx, xy, yx and yy.
constexpr int kRigid = 3, kUnknowns = 7;
// Pulls a point on a straight edge towards its prediction; relative to the structure tensor's
// trace.
constexpr float kRidge = 2e-3f;
constexpr float kNoiseArea = 3.5f;  // pixels over which the B-spline spreads white noise
constexpr float kMapPrior = 5;      // the inverse variance of a linear map's change
constexpr float kMapByChance = 3;   // the evidence for one that noise alone gives, in its variances
// Residuals lose their trust at this width: a sum over the mean square residual, the noise, and the
// mean square slope, which stands for the errors of interpolation.
constexpr float kWidthPerNoise = 4, kWidthPerSlope = 0.006f;
constexpr float kFine = 0.01f;  // the residual over the slope below which approximations would show
constexpr float kWorthAligning = 1.5f;  // the residual over the variance: a correlation of 0.25
constexpr int kMostRounds = 9, kRoundsToHope = 4, kRoundsPerLevel = 4;
// In square pixels: steps that may and that do end the rounds, one that ends a level, one that is
// not believed, and the residual over the slope beyond which there is no hope.
constexpr float kSettled = 0.005f, kExact = 2e-4f, kLevelSettled = 0.15f, kWild = 25,
                kHopeless = 0.75f;

struct Step {
  float values[kUnknowns];
  float uncertainty;
};

Pose within(Pose pose, const Plane& plane) {
  pose.x = std::min<double>(pose.x > -1 ? pose.x : -1, plane.width);
  pose.y = std::min<double>(pose.y > -1 ? pose.y : -1, plane.height);
  return pose;
}

// `back` is the step that would return the linear map to its prediction. The map leaves that only
// as far as the evidence exceeds chance: needless freedom would add to the noise.
Step solve(const NormalSums& sums, const float (&back)[4], float mean_square, float noise,
           float radius) {
  constexpr int kAxis[] = {0, 0, 1, 0, 0, 1, 1}, kPower[] = {0, 0, 0, 1, 2, 1, 2};
  constexpr int kProduct[3][3] = {{0, 1, 2}, {1, 3, 4}, {2, 4, 5}};
  const float trace = sums.products[0][0] + sums.products[2][0], unit = 1 / (trace + 1e-30f);
  // Noise in the subset's own slope pulls nowhere, and would only shorten the steps.
  const float real = 1 - std::min(noise * sums.weight * unit, 0.5f);
  float a[kUnknowns][kUnknowns], b[kUnknowns];
  a[0][0] = sums.weight * unit + 1e-30f, b[0] = sums.residual * unit;
#pragma GCC unroll 8
  for (int i = 1; i < kUnknowns; ++i) {
    a[i][0] = sums.slopes[kAxis[i]][kPower[i]] * unit;
    b[i] = sums.pulls[kAxis[i]][kPower[i]] * unit;
#pragma GCC unroll 8
    for (int j = 1; j <= i; ++j)
      a[i][j] = sums.products[kAxis[i] + kAxis[j]][kProduct[kPower[i]][kPower[j]]] * unit;
  }
  const float scatter = kNoiseArea * mean_square * unit;
#pragma GCC unroll 8
  for (int i = 0; i < kUnknowns; ++i)
#pragma GCC unroll 8
    for (int j = kRigid; j < kUnknowns; ++j)
      b[i] -= (j <= i ? a[i][j] : a[j][i]) * back[j - kRigid];
  for (int i = 1; i < kUnknowns; ++i)
    a[i][i] += i < kRigid ? kRidge : kRidge * radius + scatter * kMapPrior;

  float inverse[kUnknowns], evidence = 0;  // of the pivots of L D L'
  Step step;
#pragma GCC unroll 8
  for (int k = 0; k < kUnknowns; ++k) {
    if (k == 1) {
      const float mean = (a[1][1] + a[2][2]) / 2, half = (a[1][1] - a[2][2]) / 2;
      step.uncertainty =
          scatter / std::max(mean - std::sqrt(half * half + a[2][1] * a[2][1]), kRidge);
    }
    inverse[k] = 1 / (k ? std::max(a[k][k], kRidge) : a[k][k]);
    if (k >= kRigid) evidence += b[k] * b[k] * inverse[k];
#pragma GCC unroll 8
    for (int i = k + 1; i < kUnknowns; ++i) {
      const float factor = a[i][k] * inverse[k];
      b[i] -= factor * b[k];
#pragma GCC unroll 8
      for (int j = k + 1; j <= i; ++j) a[i][j] -= factor * a[j][k];
    }
  }
  const float by_chance = kMapByChance * scatter / (evidence + 1e-30f);
  const float believed = by_chance < 1 ? 1 - by_chance * by_chance : 0;
#pragma GCC unroll 8
  for (int k = kUnknowns - 1; k >= 0; --k) {
    float value = k < kRigid ? b[k] : b[k] * believed;
#pragma GCC unroll 8
    for (int i = k + 1; i < kUnknowns; ++i) value -= a[i][k] * step.values[i];
    step.values[k] = value * inverse[k];
  }
  for (int j = 0; j < 4; ++j) step.values[kRigid + j] += back[j];
  step.values[1] /= real, step.values[2] /= real;
  return step;
}

// The shift that the comparison asks for if every pixel is trusted.
Place plain_step(const Subset& subset, const Comparison& seen) {
  const float trace = subset.xx + subset.yy, unit = 1 / (trace + 1e-30f);
  const float a = subset.xx * unit + kRidge, b = subset.xy * unit, c = subset.yy * unit + kRidge;
  const float gain = unit / std::max(a * c - b * b, kRidge);
  return {(c * seen.pull_x - b * seen.pull_y) * gain, (a * seen.pull_y - b * seen.pull_x) * gain};
}

float conditioning(const Subset& s) {
  const double spread = std::sqrt(double(s.xx - s.yy) * (s.xx - s.yy) + 4.0 * s.xy * s.xy);
  return std::max(0.0f, 1 - float(spread) / (s.xx + s.yy + 1e-30f));
}

}  // namespace

void compare(const Subset& subset, const Plane& plane, const Pose& pose, Comparison& out) {
  kernels().compare_subset(subset, plane, within(pose, plane), false, false, out);
}

Fit align(const Subset& subset, const Plane& plane, Pose start, Comparison& seen,
          const Pose& predicted, float noise) {
  const float slope = subset.xx + subset.yy, radius = subset.side / 4.0f;
  const bool is_wide = subset.side == kWideSide;
  Pose pose = within(start, plane);
  NormalSums sums;
  Step step{};
  const auto is_fine = [&] { return seen.mean_square < kFine * slope; };
  for (int round = 0; round < kMostRounds; ++round) {
    if (round > 0) kernels().compare_subset(subset, plane, pose, true, is_fine(), seen);
    // At first, large residuals are what shows the way. The wide subset is used where none are
    // left.
    if (round > 0 && !is_wide)
      kernels().withdraw_trust(
          subset, seen.mean_square + kWidthPerNoise * noise + kWidthPerSlope * slope + 1e-30f,
          seen);
    kernels().sum_normal_equations(subset, seen, sums);
    const Pose back = after(inverse(pose), predicted);
    step = solve(sums, {1 - back.xx, -back.xy, -back.yx, 1 - back.yy}, seen.mean_square, noise,
                 radius);
    const auto [brightness, x, y, xx, xy, yx, yy] = step.values;
    const float strain = xx * xx + xy * xy + yx * yx + yy * yy;
    const float length = x * x + y * y + strain * radius * radius / 4;
    if (!(length < kWild && strain < 0.5f)) break;
    pose = within(after(beside(pose, -x, -y), {0, 0, 1 - xx, -xy, -yx, 1 - yy, 1}), plane);
    // Where the step explains most of the residual, another one pays even if it is short.
    const float settled =
        std::min(is_wide ? kSettled / 4 : kSettled, kExact + seen.mean_square / (2 * slope));
    if (length < settled + 0.2f * step.uncertainty && !(seen.is_rough && is_fine())) break;
    if (round >= kRoundsToHope && seen.mean_square - 2 * noise > kHopeless * slope) break;
  }
  pose.gain = seen.gain;
  return {pose,
          kernels().measure_residues(subset, seen),
          seen.mean_square,
          slope,
          seen.variance,
          step.uncertainty,
          conditioning(subset),
          seen.inside,
          is_wide};
}

Place descend(const Frame& before, const Frame& now, Place from, Place guess, int top_level) {
  Subset subset;
  Comparison seen;
  Place motion = {guess.x - from.x, guess.y - from.y};
  for (int level = top_level; level >= 1; --level) {
    const double size = 1 << level;
    const Reference reference = reference_in(before.level(level), {from.x / size, from.y / size});
    reference.cut(kNearSide, subset);
    const Pose still = reference.centre_of(placed(kAtRest, {from.x / size, from.y / size}));
    Pose pose = within(beside(still, motion.x / size, motion.y / size), now.level(level));
    for (int round = 0; round < kRoundsPerLevel; ++round) {
      compare(subset, now.level(level), pose, seen);
      const Place step = plain_step(subset, seen);
      const double length = squared_distance(step, {0, 0});
      if (length < kWild) pose = beside(pose, -step.x, -step.y);
      if (!(length < kWild) || length < kLevelSettled) break;
    }
    motion = {(pose.x - still.x) * size, (pose.y - still.y) * size};
  }
  return {from.x + motion.x, from.y + motion.y};
}

Motion overall_motion(const Frame& before, const Frame& now, Place around) {
  constexpr int kTurns = 24;
  Subset subset;
  Comparison seen;
  Pose pose = placed(kAtRest, around);
  for (int level = now.levels() - 1, turns = kTurns; level >= 0; --level, turns = 1) {
    const double size = 1 << level;
    const Reference reference =
        reference_in(before.level(level), {around.x / size, around.y / size});
    reference.cut(turns > 1 ? kNearSide : kWideSide, subset);
    const Pose start = placed(pose, {pose.x / size, pose.y / size});
    float least = INFINITY;
    for (int i = 0; i < turns; ++i) {
      const float cosine = std::cos(2 * M_PI * i / turns), sine = std::sin(2 * M_PI * i / turns);
      const Pose turned = reference.centre_of(after(start, {0, 0, cosine, -sine, sine, cosine, 1}));
      compare(subset, now.level(level), turned, seen);
      if (turns > 1 && seen.mean_square > kWorthAligning * seen.variance) continue;
      const Fit fit = align(subset, now.level(level), turned, seen, turned, 0);
      if (!(fit.residues.all < least)) continue;
      const Pose found = reference.point_of(fit.pose);
      least = fit.residues.all, pose = placed(found, {found.x * size, found.y * size});
    }
  }
  return {around, pose};
}

float first_confidence(const Reference& reference, const Frame& frame) {
  // Slopes below these shares of the frame's range and of the brightness are rounding errors.
  const float flat = std::max(2e-5f * frame.range(), 2e-7f * std::abs(*reference.centre));
  Subset subset;
  for (int side : {kNearSide, kWideSide})
    if (reference.cut(side, subset); subset.xx + subset.yy > flat * flat)
      return std::max(conditioning(subset), 1e-6f);
  return 0;
}

}  // namespace jv
