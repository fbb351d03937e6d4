#include "gabor/reconstructor.h"

#include <array>

#include "runtime/dispatch.h"
#include "runtime/parallel.h"
#include "runtime/require.h"

namespace jv {
namespace {

constexpr int kBlock = 8;

// jet[a] + sign * jet[b]; its wavelet is half the same combination of the two duals.
struct Term {
  int a = 0, b = 0;
  float weight = 0, sign = 0;
};
using Terms = std::array<std::array<std::vector<Term>, 2>, 2>;  // [odd in y][odd in x]

// Real parts are even under a half turn and imaginary parts odd; orientation m mirrors into O - m.
// Without regular orientations, every float adds to every class.
Terms fold(int channels, int orientations) {
  Terms terms;
  for (int f = 0; !orientations && f < 2 * channels; ++f)
    for (auto& classes : terms)
      for (auto& own : classes) own.push_back({f, f, 0.5f, 1});
  for (int j = 0; orientations && j < channels; ++j) {
    const int m = j % orientations, partner = j - m + orientations - m;
    const int re = 2 * j, im = 2 * j + 1;
    if (m == 0 || partner == j) {
      terms[0][0].push_back({re, re, 0.5f, 1});
      terms[m != 0][m == 0].push_back({im, im, 0.5f, 1});
    } else if (partner > j) {
      terms[0][0].push_back({re, 2 * partner, 1, 1});
      terms[1][1].push_back({re, 2 * partner, 1, -1});
      terms[1][0].push_back({im, 2 * partner + 1, 1, 1});
      terms[0][1].push_back({im, 2 * partner + 1, 1, -1});
    }
  }
  for (auto& [even, odd] : terms) {
    even.resize(std::max(even.size(), odd.size()));
    odd.resize(even.size());
  }
  return terms;
}

}  // namespace

Reconstructor::Reconstructor(std::shared_ptr<const Plan> plan, const double* duals, int full_side,
                             double radius)
    : plan_(std::move(plan)) {
  const int side = full_side / 2 + 1;
  require(radius > 0 && radius <= 1024 && full_side == 2 * int(radius + 0.5) + 1,
          "the dual basis does not fit the radius");
  const Terms terms = fold(plan_->bank().channels, plan_->orientations());
  std::vector<Term> ordered;
  for (const auto& [even, odd] : terms)
    for (size_t t = 0; t < even.size(); ++t) ordered.insert(ordered.end(), {even[t], odd[t]});

  const int blocks = (side + kBlock - 1) / kBlock;
  const Size term_count = ordered.size() / 2;
  const Size floats = Size(blocks) * blocks * term_count * kBlock * kBlock * 2;
  values_ = make_buffer<float>(floats);
  std::fill_n(values_.get(), floats, 0.0f);
  for (size_t i = 0; i < ordered.size(); ++i) {
    const Term& term = ordered[i];
    const int x_sign = i % 2 ? -1 : 1, y_sign = i / 2 < terms[0][0].size() ? 1 : -1;
    sources_.insert(sources_.end(), {term.a, term.b});
    signs_.insert(signs_.end(), {term.weight, term.weight * term.sign});
    for (Size y = 0; y < side; ++y) {
      for (Size x = 0; x < side; ++x) {
        const auto dual = [&](Size f) {  // its part with this term's symmetry
          const double* centre = duals + (f * full_side + side - 1) * full_side + side - 1;
          const auto along = [&](Size row) { return centre[row + x] + x_sign * centre[row - x]; };
          return (along(y * full_side) + y_sign * along(-y * full_side)) / 4;
        };
        const Size square = (x / kBlock * blocks + y / kBlock) * term_count + Size(i / 2);
        values_[((square * kBlock + y % kBlock) * kBlock + x % kBlock) * 2 + i % 2] =
            float((dual(term.a) + term.sign * dual(term.b)) / 2);
      }
    }
  }
  basis_ = {float(radius),
            side - 1,
            blocks * kBlock,
            blocks * kBlock,
            int(terms[0][0].size()),
            int(terms[1][0].size()),
            values_.get(),
            sources_.data(),
            signs_.data()};
}

void Reconstructor::run(const double* points, const float* jets, Size graphs, Size count,
                        const Pictures& out, int threads) const {
  const int height = out.height, width = out.width;
  constexpr int kStripeRows = 192;
  const Bank& bank = plan_->bank();
  const Size stripes = (height + kStripeRows - 1) / kStripeRows, area = Size(height) * width;
  const double cost = graphs * (1.2 * count * basis_.rows * basis_.columns + 0.1 * area);
  parallel_for(graphs * stripes, useful_threads(threads, cost), [&](Size task) {
    const Size g = task / stripes, s = task % stripes;
    const Tile tile = {int(height * s / stripes), int(height * (s + 1) / stripes), 0, width};
    paint(points + g * count * 2, jets + g * count * 2 * bank.channels, count, tile,
          out.data + g * out.stride, out.row_stride);
  });
}

Tile Reconstructor::extent(const double* points, Size count, Tile area) const {
  double left = area.right, right = area.left, top = area.bottom, bottom = area.top;
  for (const double* point = points; point < points + 2 * count; point += 2) {
    left = std::min(left, point[0]), right = std::max(right, point[0]);
    top = std::min(top, point[1]), bottom = std::max(bottom, point[1]);
  }
  const double reach = basis_.radius + 1;
  const auto x = [&](double v) { return int(std::clamp<double>(v, area.left, area.right)); };
  const auto y = [&](double v) { return int(std::clamp<double>(v, area.top, area.bottom)); };
  return {y(top - reach), y(bottom + reach + 1), x(left - reach), x(right + reach + 1)};
}

void Reconstructor::paint(const double* points, const float* jets, Size count, Tile tile,
                          float* image, Size row_stride) const {
  kernels().reconstruct(plan_->bank(), basis_, points, jets, count, tile, image, row_stride);
}

}  // namespace jv
