#include "gabor/convolver.h"

#include <cmath>

#include "runtime/dispatch.h"
#include "runtime/parallel.h"
#include "runtime/require.h"

namespace jv {
namespace {

constexpr int kWidestVector = 16;  // every length is a multiple of it

struct Factoring {
  int radix[kMostPasses];
  int passes() const { return radix[2] ? 3 : 2; }
  int length() const { return radix[0] * radix[1] * std::max(radix[2], 1); }
};
constexpr Factoring kFactorings[] = {
    {8, 4},      {8, 6},       {8, 8},       {10, 8},      {12, 8},     {16, 8},
    {12, 12},    {16, 10},     {16, 12},     {16, 16},     {10, 8, 4},  {8, 8, 6},
    {8, 8, 8},   {10, 8, 8},   {12, 8, 8},   {16, 8, 8},   {16, 10, 8}, {16, 12, 8},
    {16, 16, 8}, {16, 16, 10}, {16, 16, 12}, {16, 16, 16},
};

// The pixels that one tile gives. Columns come in whole vectors, unless one tile has them all.
Extent kept_of(Extent tile, Extent radius, Extent image) {
  const int columns = tile.columns - 2 * radius.columns;
  return {tile.rows - 2 * radius.rows,
          columns >= image.columns ? columns : columns / kWidestVector * kWidestVector};
}

int pieces(int whole, int piece) { return (whole + piece - 1) / piece; }

// Nanoseconds per filter, from measurements of the kernels.
double cost(Extent image, Extent radius, Extent tile, int filters) {
  const Extent kept = kept_of(tile, radius, image);
  if (kept.rows < 1 || kept.columns < 1) return INFINITY;
  const double rows = double(pieces(image.rows, kept.rows)) * tile.rows;
  const double columns = double(pieces(image.columns, kept.columns)) * tile.columns;
  constexpr double kCacheBytes = 1 << 20;
  const double bytes = 16.0 * tile.rows * tile.columns * (filters + 1);
  const double misses = 1 + 0.1 * std::log2(1 + bytes / kCacheBytes);
  return 0.03 * misses * rows *
         (columns * (std::log2(tile.columns) + 1) + image.columns * (std::log2(tile.rows) + 1));
}

}  // namespace

Extent best_tile(Extent image, Extent radius, int filters) {
  Extent best{};
  double least = INFINITY;
  for (const Factoring& down : kFactorings)
    for (const Factoring& across : kFactorings) {
      const Extent tile = {down.length(), across.length()};
      if (const double own = cost(image, radius, tile, filters); own < least)
        best = tile, least = own;
    }
  require(best.rows > 0, "the filters are too large");
  return best;
}

FourierTables::FourierTables(int length) {
  const auto found = std::find_if(std::begin(kFactorings), std::end(kFactorings),
                                  [&](const Factoring& f) { return f.length() == length; });
  require(found != std::end(kFactorings), "no tile has this side");
  slot_.resize(length), in_slot_.resize(length);
  const int* radix = found->radix;
  for (int n = 0; n < length; ++n) {
    for (int pass = found->passes() - 1, rest = n, span = length; pass >= 0; rest /= radix[pass--])
      slot_[n] += rest % radix[pass] * (span /= radix[pass]);
    in_slot_[slot_[n]] = n;
  }
  for (int pass = 1, span = radix[0]; pass < found->passes(); span *= radix[pass++])
    for (int j = 0; j < span; ++j)
      for (int k = 1; k < radix[pass]; ++k) {
        const double angle = 2 * M_PI * j * k / (span * radix[pass]);
        twiddles_.insert(twiddles_.end(), {float(std::cos(angle)), float(std::sin(angle))});
      }
  plan_ = {length,           found->passes(), {radix[0], radix[1], radix[2]},
           twiddles_.data(), slot_.data(),    in_slot_.data()};
}

Convolver::Convolver(const std::complex<double>* taps, int channels, Extent radius, Extent tile,
                     bool dc_free, bool real)
    : kernels_(kernels()),
      channels_(channels),
      dc_free_(dc_free),
      real_(real),
      down_(tile.rows),
      across_(tile.columns) {
  const int rows = 2 * radius.rows + 1, columns = 2 * radius.columns + 1;
  require(channels >= 1 && channels <= kMaxChannels, "a bank has between 1 and 256 channels");
  require(rows <= tile.rows && columns <= tile.columns, "the filters do not fit the tile");
  const int filters = real ? (channels + 1) / 2 : channels;
  const Size area = Size(tile.rows) * tile.columns, size = Size(rows) * columns;
  gains_ = make_buffer<float>(2 * area * filters);
  const auto work = make_buffer<float>(2 * kWidestVector * std::max(tile.rows, tile.columns));
  std::vector<float> re(area), im(area);
  for (int f = 0; f < filters; ++f) {
    const std::complex<double>* own = taps + (real ? 2 * f : f) * size;
    for (Size i = 0; i < size; ++i) {
      // The last tap goes to the origin, so that the kept pixels start there.
      const Size y = (i / columns + 1 - rows + tile.rows) % tile.rows;
      const Size at = y * tile.columns + (i % columns + 1 - columns + tile.columns) % tile.columns;
      const double second = !real ? own[i].imag() : 2 * f + 1 < channels ? own[size + i].real() : 0;
      re[at] = float(own[i].real() / area), im[at] = float(second / area);
    }
    kernels_.take_spectrum(down_.plan(), across_.plan(), re.data(), im.data(), work.get(),
                           gains_.get() + 2 * area * f);
  }
  plan_ = {down_.plan(), across_.plan(), radius.rows, radius.columns, filters, gains_.get()};
}

double Convolver::nanoseconds(const Image& image) const {
  return (plan_.filters + 1) * cost({image.height, image.width}, {plan_.radius_y, plan_.radius_x},
                                    {plan_.down.length, plan_.across.length}, plan_.filters);
}

void Convolver::visit(const Image& image, bool, int threads, const TileVisitor& visitor) const {
  const Extent kept = kept_of({plan_.down.length, plan_.across.length},
                              {plan_.radius_y, plan_.radius_x}, {image.height, image.width});
  require(kept.columns >= 1, "the tile does not suit this image");
  // A constant has no response; removing one spares float32 from cancelling it.
  const float mean = checked_mean(image), offset = dc_free_ ? mean : 0;
  const int across = pieces(image.width, kept.columns);
  parallel_for(Size(across) * pieces(image.height, kept.rows),
               useful_threads(threads, nanoseconds(image)), [&](Size i) {
                 const int top = int(i / across) * kept.rows, left = int(i % across) * kept.columns;
                 const Tile tile = {top, std::min(top + kept.rows, image.height), left,
                                    std::min(left + kept.columns, image.width)};
                 visitor(tile, [&](const DenseOutput& out) {
                   kernels_.convolve(plan_, image, offset, tile, out);
                 });
               });
}

}  // namespace jv
