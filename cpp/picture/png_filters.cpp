#include "picture/png_filters.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

namespace jv {
namespace {

enum Filter { kNone, kSub, kUp, kAverage, kPaeth };

// Of the three neighbours, the one nearest to left + up - corner. Masks spare it any branch.
inline int paeth(int left, int up, int corner) {
  const int from_left = std::abs(up - corner), from_up = std::abs(left - corner);
  const int from_corner = std::abs(left + up - 2 * corner);
  const int other = up ^ ((up ^ corner) & -(from_corner < from_up));
  return left ^ ((left ^ other) & -(std::min(from_up, from_corner) < from_left));
}

// Whether the next eight pixels add nothing, and all their neighbours are of one colour,
// as on a plain backdrop.
template <int kChannels>
bool is_flat(const uint8_t* row, const uint8_t* above, const uint8_t* out) {
  const auto word = [](const uint8_t* at) {
    uint64_t value;
    std::memcpy(&value, at, sizeof value);
    return value;
  };
  uint64_t differs = 0;
  for (int i = 0; i < 8 * kChannels; i += 8)
    differs |= word(row + i) | (word(above + i) ^ word(above + i - kChannels));
  return !differs && std::equal(out - kChannels, out, above);
}

template <int kChannels, class Predictor>
void add_prediction(const uint8_t* row, const uint8_t* above, Size bytes, uint8_t* out,
                    Predictor predict) {
  int left[kChannels] = {}, corner[kChannels] = {};
  constexpr Size kRun = 8 * kChannels;
  for (Size first = 0; first < bytes; first += kRun) {
    const Size end = std::min(first + kRun, bytes);
    if (first && end == first + kRun &&
        is_flat<kChannels>(row + first, above + first, out + first)) {
      std::memcpy(out + first, above + first, kRun);
      continue;
    }
    for (Size i = first; i < end; i += kChannels)
      for (int c = 0; c < kChannels; ++c) {
        const int up = above[i + c];
        out[i + c] = left[c] = uint8_t(row[i + c] + predict(left[c], up, corner[c]));
        corner[c] = up;
      }
  }
}

template <int kChannels>
bool unfilter(const uint8_t* row, Size height, Size bytes, uint8_t* __restrict out) {
  const std::vector<uint8_t> zeros(bytes);
  for (Size y = 0; y < height; ++y, row += bytes, out += bytes) {
    const uint8_t* above = y ? out - bytes : zeros.data();
    const auto add = [&](auto predict) {
      add_prediction<kChannels>(row, above, bytes, out, predict);
    };
    switch (*row++) {
      case kNone:
        std::copy_n(row, bytes, out);
        break;
      case kSub:
        add([](int left, int, int) { return left; });
        break;
      case kUp:
        std::transform(row, row + bytes, above, out, std::plus<uint8_t>());
        break;
      case kAverage:
        add([](int left, int up, int) { return (left + up) / 2; });
        break;
      case kPaeth:
        add([](int left, int up, int corner) { return paeth(left, up, corner); });
        break;
      default:
        return false;
    }
  }
  return true;
}

}  // namespace

bool unfilter_png(const uint8_t* rows, Size height, Size width, int channels, uint8_t* pixels) {
  constexpr decltype(&unfilter<1>) kByChannels[] = {unfilter<1>, unfilter<2>, unfilter<3>,
                                                    unfilter<4>};
  return kByChannels[channels - 1](rows, height, width * channels, pixels);
}

}  // namespace jv
