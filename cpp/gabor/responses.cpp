#include "gabor/responses.h"

#include <cmath>
#include <optional>

#include "runtime/dispatch.h"
#include "runtime/parallel.h"
#include "runtime/require.h"

namespace jv {
namespace {

// Rough costs in nanoseconds. They pick a method and a thread count, so only their ratios matter.
double patch_cost(const Bank& bank) {
  double cost = 0;
  for (int b = 0; b < bank.band_count; ++b)
    cost += 100 + 0.18 * bank.bands[b].patch_radius * bank.bands[b].patch_columns;
  return cost;
}

double sample_cost(const Bank& bank) { return 10.0 * bank.band_count; }

// The first node that a pixel coordinate reads; see make_stencil.
int first_node(const Band& band, int pixel) {
  return (4 * pixel + band.half_stride * (2 * band.margin + 2 - band.taps)) /
         (2 * band.half_stride);
}

void sum_patches(const Bank& bank, const Image& image, const double* points, Size count,
                 float* jets, int threads) {
  parallel_chunks(
      count, 32, useful_threads(threads, patch_cost(bank) * count), [&](Size i, Size n) {
        kernels().sum_patches(bank, image, points + 2 * i, n, jets + i * 2 * bank.channels);
      });
}

}  // namespace

double analysis_cost(const Plan& plan, const Image& image) {
  const Bank& bank = plan.bank();
  require(bank.band_count > 0, "this plan has only wave vectors");
  double cost = 0;
  for (int b = 0; b < bank.band_count; ++b) {
    const Band& band = bank.bands[b];
    const double stride = band.half_stride / 2.0;
    const double rows = image.height / stride + band.taps,
                 columns = image.width / stride + band.taps;
    cost += rows * (0.07 * image.width * (band.reach + 4) + 0.14 * columns * (band.reach + 12));
  }
  return cost;
}

Responses::Responses(std::shared_ptr<const Plan> plan, const Image& image, int threads)
    : Responses(std::move(plan), image, checked_mean(image), 0, image.height, false, threads) {}

Responses::Responses(std::shared_ptr<const Plan> plan, const Image& image, float mean, int top,
                     int bottom, bool dense, int threads)
    : plan_(std::move(plan)), height_(image.height), width_(image.width) {
  const Bank& bank = plan_->bank();
  allocate(top, bottom, dense);
  int above = top, below = bottom;
  std::vector<std::pair<int, int>> blocks;
  for (int b = 0; b < bank.band_count; ++b) {
    const Band& band = bank.bands[b];
    const Grid& grid = bands_[b];
    if (dense && band.direct) continue;
    above = std::min(above, (grid.first_row - band.margin) * band.half_stride / 2 - band.reach);
    below = std::max(below, (grid.end_row - band.margin) * band.half_stride / 2 + band.reach + 1);
    for (int row = grid.first_row; row < grid.end_row; row += kRowBlock)
      blocks.emplace_back(b, row);
  }
  const Size rows = below - above;
  const auto pixels = make_buffer<float>(rows * (width_ + kStripWidth));
  // A constant has no response; removing one spares float32 from cancelling it.
  const Strips strips = {pixels.get(), above, int(rows), bank.dc_free ? mean : 0};
  parallel_chunks(rows, 64, useful_threads(threads, 0.2 * rows * width_), [&](Size row, Size n) {
    kernels().fill_strips(image, strips, int(row), int(n));
  });
  parallel_for(blocks.size(), useful_threads(threads, analysis_cost(*plan_, image)), [&](Size i) {
    const auto [band, row] = blocks[i];
    kernels().analyse(bank, band, image, strips, bands_[band], row);
  });
}

void Responses::allocate(int top, int bottom, bool dense) {
  const Bank& bank = plan_->bank();
  const auto nodes_in = [](const Grid& grid) {
    return Size((grid.end_row - grid.first_row + kRowBlock - 1) / kRowBlock * kRowBlock) *
           grid.columns;
  };
  const int node_floats = kBandFloats + (bank.bands->dc != 0);
  Size floats = 0;
  for (int b = 0; b < bank.band_count; ++b) {
    const Band& band = bank.bands[b];
    // An odd row length keeps a node's vertical neighbours out of its cache set.
    bands_.push_back({nullptr, nullptr, top ? first_node(band, top) : 0,
                      first_node(band, bottom) + band.taps,
                      (first_node(band, width_) + band.taps) | 1});
    if (dense && band.direct) bands_.back() = {};
    floats += nodes_in(bands_.back()) * node_floats;
  }
  memory_ = make_buffer<float>(floats);
  bytes_ = floats * Size(sizeof(float));
  float* next = memory_.get();
  for (Grid& grid : bands_) {
    grid.nodes = next, grid.blur = next + nodes_in(grid) * kBandFloats;
    next += nodes_in(grid) * node_floats;
  }
}

void Responses::sample(const double* points, Size count, float* jets, int threads) const {
  const Bank& bank = plan_->bank();
  parallel_chunks(
      count, 1024, useful_threads(threads, sample_cost(bank) * count), [&](Size i, Size n) {
        kernels().sample(bank, grids(), points + 2 * i, n, jets + i * 2 * bank.channels);
      });
}

Synthesiser::Synthesiser(std::shared_ptr<const Plan> plan) : plan_(std::move(plan)) {}

double Synthesiser::nanoseconds(const Image& image) const {
  return 1.5 * analysis_cost(*plan_, image);
}

void Synthesiser::visit(const Image& image, bool small, int threads,
                        const TileVisitor& visitor) const {
  // A stripe's grids stay in cache between being written and being read.
  constexpr int kStripeRows = 256, kSmallColumns = 32;
  const float mean = checked_mean(image);
  threads = useful_threads(threads, nanoseconds(image));
  const Size least = (image.height + kStripeRows - 1) / kStripeRows, multiple = small ? 1 : threads;
  const Size stripes = std::min<Size>((least + multiple - 1) / multiple * multiple, image.height);
  const int columns = small ? kSmallColumns : image.width;
  parallel_for(stripes, threads, [&](Size i) {
    const int top = int(image.height * i / stripes), bottom = int(image.height * (i + 1) / stripes);
    const Responses stripe(plan_, image, mean, top, bottom, true, 1);
    for (int left = 0; left < image.width; left += columns) {
      const Tile tile = {top, bottom, left, std::min(left + columns, image.width)};
      visitor(tile, [&](const DenseOutput& out) {
        kernels().synthesise(plan_->bank(), stripe.grids(), image, plan_->bank().dc_free ? mean : 0,
                             tile, out);
      });
    }
  });
}

void jets_at(const std::shared_ptr<const Plan>& plan, const Image& image, const Responses* ready,
             const double* points, Size count, float* jets, int threads) {
  const Bank& bank = plan->bank();
  std::vector<Size> outside;
  for (Size i = 0; i < count; ++i) {
    const double x = points[2 * i], y = points[2 * i + 1];
    if (x >= -1 && x <= image.width && y >= -1 && y <= image.height) continue;
    require(std::abs(x) < 1e9 && std::abs(y) < 1e9, "points must be finite and within 1e9 pixels");
    outside.push_back(i);
  }
  std::optional<Responses> own;
  if (!ready) {
    const double inside = double(count - Size(outside.size()));
    if (inside * (patch_cost(bank) - sample_cost(bank)) < analysis_cost(*plan, image)) {
      if (image.pixel >= Pixel::kFloat32) checked_mean(image);
      return sum_patches(bank, image, points, count, jets, threads);
    }
    ready = &own.emplace(plan, image, threads);
  }
  ready->sample(points, count, jets, threads);
  parallel_for(outside.size(), useful_threads(threads, patch_cost(bank) * outside.size()),
               [&](Size i) {
                 sum_patches(bank, image, points + 2 * outside[i], 1,
                             jets + outside[i] * 2 * bank.channels, 1);
               });
}

}  // namespace jv
