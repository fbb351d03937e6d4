#include "calibration/triangulation.h"

#include <algorithm>
#include <cmath>

namespace jv {
namespace {

constexpr double kRidge = 1e-6, kLeastDepth = 0.2;  // the origin's depth is 1
constexpr int kRounds = 3;

double applied(const std::array<double, 4>& row, const std::array<double, 3>& point) {
  return row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3];
}

// In place, on the lower triangle.
void factorise(double (&m)[3][3]) {
  for (int j = 0; j < 3; ++j) {
    for (int i = j; i < 3; ++i) {
      for (int k = 0; k < j; ++k) m[i][j] -= m[i][k] * m[j][k];
      m[i][j] = i == j ? std::sqrt(std::max(m[j][j], 0.0) + kRidge) : m[i][j] / m[j][j];
    }
  }
}

}  // namespace

void TrackedPoint::triangulate(const Projection* cameras, const double* seen, const double* weights,
                               double robust_scale) {
  const int frames = int(sightings_.size());
  world_ = {};
  for (int f = 0; f < frames; ++f) {
    const double x = seen[2 * f], y = seen[2 * f + 1];
    sightings_[f] = {{x, y}, {x - cameras[f][0][3], y - cameras[f][1][3]}, {}, 1, weights[f]};
  }
  for (int round = 0; round < kRounds; ++round) {
    double step[3] = {};
    std::fill_n(&factor_[0][0], 9, 0.0);
    for (int f = 0; f < frames; ++f) {
      Sighting& own = sightings_[f];
      for (int axis : {0, 1}) {
        for (int i = 0; i < 3; ++i) {
          own.slope[axis][i] =
              (cameras[f][axis][i] - own.place[axis] * cameras[f][2][i]) / own.depth;
          const double weighted = own.weight * own.slope[axis][i];
          step[i] += weighted * own.residual[axis];
          for (int j = 0; j <= i; ++j) factor_[i][j] += weighted * own.slope[axis][j];
        }
      }
    }
    factorise(factor_);
    for (int i = 0; i < 3; ++i) {
      for (int k = 0; k < i; ++k) step[i] -= factor_[i][k] * step[k];
      step[i] /= factor_[i][i];
    }
    for (int i = 2; i >= 0; --i) {
      for (int k = 2; k > i; --k) step[i] -= factor_[k][i] * step[k];
      world_[i] += step[i] /= factor_[i][i];
    }
    double worst = 0;  // a false step spoils every later point of its track
    for (int f = 0; f < frames; ++f) {
      Sighting& own = sightings_[f];
      own.depth = std::max(applied(cameras[f][2], world_), kLeastDepth);
      for (int axis : {0, 1}) {
        own.place[axis] = applied(cameras[f][axis], world_) / own.depth;
        own.residual[axis] = seen[2 * f + axis] - own.place[axis];
      }
      worst =
          std::max(worst, own.residual[0] * own.residual[0] + own.residual[1] * own.residual[1]);
      // The last weights stay, since the information was formed with them.
      if (round + 1 < kRounds)
        own.weight = weights[f] / (1 + worst / (robust_scale * robust_scale));
    }
  }
}

double TrackedPoint::miss(const double* weights) const {
  double squares = 0, total = 1e-30, count = 0;
  for (const Sighting& own : sightings_) {
    squares += *weights * (own.residual[0] * own.residual[0] + own.residual[1] * own.residual[1]);
    total += *weights, count += *weights != 0, ++weights;
  }
  count = std::max(count, 2.0);
  return std::sqrt(squares * count / (2 * count - 3) / total);
}

void TrackedPoint::add_to(const Projection* slopes, double* blocks, double* gradients,
                          double* coupling) const {
  const Size size = Size(sightings_.size()) * kUnknowns;
  for (const Sighting& own : sightings_) {
    double jacobian[2][kUnknowns], weighted[2][kUnknowns];
    for (int k = 0; k < kUnknowns; ++k, ++slopes) {
      const double deeper = applied((*slopes)[2], world_);
      for (int axis : {0, 1}) {
        jacobian[axis][k] =
            (applied((*slopes)[axis], world_) - own.place[axis] * deeper) / own.depth;
        weighted[axis][k] = own.weight * jacobian[axis][k];
      }
    }
    for (int k = 0; k < kUnknowns; ++k, blocks += kUnknowns) {
      *gradients++ += weighted[0][k] * own.residual[0] + weighted[1][k] * own.residual[1];
      for (int j = 0; j < kUnknowns; ++j)
        blocks[j] += weighted[0][k] * jacobian[0][j] + weighted[1][k] * jacobian[1][j];
    }
    for (int i = 0; i < 3; ++i) {
      for (int k = 0; k < kUnknowns; ++k) {
        double sum = own.slope[0][i] * weighted[0][k] + own.slope[1][i] * weighted[1][k];
        for (int j = 0; j < i; ++j) sum -= factor_[i][j] * coupling[j * size + k];
        coupling[i * size + k] = sum / factor_[i][i];
      }
    }
    coupling += kUnknowns;
  }
}

}  // namespace jv
