#include "gabor/plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/require.h"

namespace jv {
namespace {

constexpr double kPi = 3.14159265358979323846;
constexpr int kLargestReach = 2048;

Wave make_wave(double kx, double ky) {
  const auto fixed = [](double k) { return uint32_t(std::llround(k / (4 * kPi) * 0x1p32)); };
  return {float(kx / (2 * kPi)), float(ky / (2 * kPi)), fixed(kx), fixed(ky)};
}

void check(const ScaleDesign& scale) {
  const size_t taps = scale.polynomial.size() / kTapTerms, reach = scale.envelope.size() / 2;
  require(scale.k > 0 && scale.k < 2 * kPi && scale.width > 0, "a scale's k or width is invalid");
  require(taps >= kMinTaps && taps <= kMaxTaps && scale.polynomial.size() == taps * kTapTerms,
          "a scale's polynomial has the wrong size");
  require(reach >= 1 && reach <= kLargestReach && scale.envelope.size() == 2 * reach,
          "a scale's envelope has the wrong size");
  require(scale.direct.size() <= kLargestReach, "a scale's direct envelope is too long");
  require(scale.half_stride >= 1 && scale.half_stride <= kLargestReach && scale.patch_radius >= 1 &&
              scale.patch_radius <= kLargestReach,
          "a scale's stride or patch radius is out of range");
}

// For each tap: the envelope if `plain`, then its products with cos(k t) and -sin(k t) for each k.
// Kernels add opposite taps before multiplying, which would count the centre twice.
std::vector<double> folded_taps(const std::vector<double>& envelope, size_t reach, bool plain,
                                const std::vector<double>& frequencies) {
  std::vector<double> taps;
  for (size_t i = 0; i < envelope.size(); ++i) {
    const double t = i < reach ? i : i - reach + 0.5, h = envelope[i] * (i == 0 ? 0.5 : 1);
    if (plain) taps.push_back(h);
    for (double k : frequencies) taps.insert(taps.end(), {h * cos(k * t), -h * sin(k * t)});
  }
  return taps;
}

std::vector<double> centred_wave(double k, int columns) {
  std::vector<double> wave(2 * columns);
  for (int i = 0; i < columns; ++i)
    wave[i] = cos(k * (i - columns / 2)), wave[columns + i] = -sin(k * (i - columns / 2));
  return wave;
}

}  // namespace

Plan::Plan(const std::vector<ScaleDesign>& scales, int orientations, double dc, bool dc_free) {
  require(!scales.empty() && orientations >= 1 && scales.size() * orientations <= kMaxChannels,
          "a bank has between 1 and 256 channels");
  orientations_ = orientations;
  std::vector<std::array<double, 2>> waves;
  for (const ScaleDesign& scale : scales) {
    check(scale);
    require(bands_.empty() || scale.patch_radius >= bands_.back().patch_radius,
            "scales must run from fine to coarse");
    for (int m = 0; m < orientations; ++m) {
      if (m % (kBandFloats / 2) == 0) bands_.push_back(make_band(scale, m, int(waves.size()), dc));
      const double angle = kPi * m / orientations;
      waves.push_back({scale.k * cos(angle), scale.k * sin(angle)});
    }
  }
  set_waves(waves);
  bank_.band_count = int(bands_.size()), bank_.bands = bands_.data(), bank_.dc_free = dc_free;
}

Plan::Plan(const std::vector<std::array<double, 2>>& wave_vectors) { set_waves(wave_vectors); }

void Plan::set_waves(const std::vector<std::array<double, 2>>& wave_vectors) {
  const int channels = int(wave_vectors.size());
  require(channels >= 1 && channels <= kMaxChannels, "a bank has between 1 and 256 channels");
  std::vector<float> lengths;  // single precision makes those of one scale equal, or nearly
  for (const auto& [x, y] : wave_vectors) {
    require(std::hypot(x, y) < 1e3, "a wave vector is out of range");
    waves_.push_back(make_wave(x, y)), lengths.push_back(float(std::hypot(x, y)));
  }
  coarse_first_.resize(channels);
  std::iota(coarse_first_.begin(), coarse_first_.end(), 0);
  std::stable_sort(coarse_first_.begin(), coarse_first_.end(),
                   [&](int a, int b) { return lengths[a] < lengths[b]; });
  for (int i = 1; i <= channels; ++i)
    if (i == channels || lengths[coarse_first_[i]] > 1.0001f * lengths[coarse_first_[i - 1]])
      scale_ends_.push_back(i);
  bank_.channels = channels, bank_.waves = waves_.data(), bank_.scales = int(scale_ends_.size());
  bank_.coarse_first = coarse_first_.data(), bank_.scale_ends = scale_ends_.data();
}

const float* Plan::keep(const std::vector<double>& table) {
  return tables_.emplace_back(table.begin(), table.end()).data();
}

Band Plan::make_band(const ScaleDesign& scale, int first_orientation, int channel, double dc) {
  Band band{};
  band.channel = channel;
  band.count = std::min(kBandFloats / 2, orientations_ - first_orientation);
  band.dc = float(dc);
  band.half_stride = scale.half_stride;
  band.taps = int(scale.polynomial.size() / kTapTerms);
  band.margin = int(std::ceil(2.0 / band.half_stride + band.taps / 2.0 - 1));
  band.reach = int(scale.envelope.size() / 2);
  band.polynomial = keep(scale.polynomial);
  band.width = float(scale.width);
  band.patch_radius = scale.patch_radius;
  band.patch_columns = (2 * scale.patch_radius + kBandFloats) / kBandFloats * kBandFloats;

  if (!scale.direct.empty()) {
    Band& direct = direct_bands_.emplace_back(band);
    direct.half_stride = 2, direct.margin = 0, direct.reach = int(scale.direct.size());
    set_filters(direct, scale.k, first_orientation, scale.direct, true);
    band.direct = &direct;
  }
  set_filters(band, scale.k, first_orientation, scale.envelope, false);
  return band;
}

void Plan::set_filters(Band& band, double k, int first_orientation,
                       const std::vector<double>& envelope, bool exchanged) {
  std::vector<double> y_frequencies;
  for (int j = 0; j < band.count; ++j) {
    const int m = first_orientation + j, mirror = orientations_ - m - first_orientation;
    if (mirror >= 0 && mirror < j) continue;
    double kx = mirror == j ? 0 : k * cos(kPi * m / orientations_);
    double ky = k * sin(kPi * m / orientations_);
    if (exchanged) std::swap(kx, ky);
    if (ky != 0) y_frequencies.push_back(ky);
    band.pairs[band.pair_count++] = {j,
                                     mirror > j && mirror < band.count ? mirror : -1,
                                     ky != 0 ? 2 * int(y_frequencies.size()) - 1 : 0,
                                     kx != 0,
                                     keep(folded_taps(envelope, band.reach, false, {kx})),
                                     keep(centred_wave(kx, band.patch_columns))};
  }
  band.y_frequencies = int(y_frequencies.size());
  band.y_taps = keep(folded_taps(envelope, band.reach, true, y_frequencies));
  const std::vector<double> flat(band.patch_radius + 1, 1.0);
  band.patch_y_wave = keep(folded_taps(flat, flat.size(), true, y_frequencies));
}

}  // namespace jv
