#include "gabor/features.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "runtime/dispatch.h"
#include "runtime/memory.h"

namespace jv {
namespace {

struct Moments {  // of the part of a block that one tile holds
  double weight;
  std::vector<float> mean, variance;
};
// By block, then by the tile's corner: their order must not depend on the threads.
using Pieces = std::map<std::tuple<Size, int, int>, Moments>;

// The pairwise update of Chan, Golub and LeVeque.
void merge(const Pieces& pieces, int channels, const Features& out) {
  for (auto piece = pieces.begin(); piece != pieces.end();) {
    const Size block = std::get<0>(piece->first);
    std::vector<double> mean(channels), squares(channels);
    double total = 0;
    for (; piece != pieces.end() && std::get<0>(piece->first) == block; ++piece) {
      const Moments& own = piece->second;
      const double share = own.weight / (total + own.weight);
      for (int j = 0; j < channels; ++j) {
        const double step = own.mean[j] - mean[j];
        mean[j] += share * step;
        squares[j] += own.weight * own.variance[j] + total * share * step * step;
      }
      total += own.weight;
    }
    for (int j = 0; j < channels; ++j) {
      out.mean[block * channels + j] = float(mean[j]);
      out.variance[block * channels + j] = float(squares[j] / total);
    }
  }
}

bool has_weight(const float* weights, Size width, Tile tile) {
  for (Size y = tile.top; y < tile.bottom; ++y)
    if (std::any_of(weights + y * width + tile.left, weights + y * width + tile.right,
                    [](float weight) { return weight > 0; }))
      return true;
  return false;
}

// Blocks that lie wholly in the tile go to `out`; the others are returned.
Pieces summarise(const Values& all, Tile tile, const Image& image, const Features& out) {
  const int channels = all.channels, across = (image.width - 1) / out.block_columns + 1;
  Pieces pieces;
  for (int top = tile.top - tile.top % out.block_rows; top < tile.bottom; top += out.block_rows)
    for (int left = tile.left - tile.left % out.block_columns; left < tile.right;
         left += out.block_columns) {
      const int bottom = std::min(top + out.block_rows, image.height);
      const int right = std::min(left + out.block_columns, image.width);
      const Size y = std::max(top, tile.top), x = std::max(left, tile.left);
      Values values = all;
      values.data += (y - tile.top) * all.row_floats + (x - tile.left) * channels;
      values.rows = int(std::min(bottom, tile.bottom) - y);
      values.columns = int(std::min(right, tile.right) - x);
      if (out.weights) values.weights = out.weights + y * image.width + x;
      const Size block = Size(top / out.block_rows) * across + left / out.block_columns;
      if (values.rows == bottom - top && values.columns == right - left) {
        kernels().measure_moments(values, out.mean + block * channels,
                                  out.variance + block * channels);
        continue;
      }
      Moments own = {0, std::vector<float>(channels), std::vector<float>(channels)};
      own.weight = kernels().measure_moments(values, own.mean.data(), own.variance.data());
      if (own.weight > 0) pieces[{block, tile.top, tile.left}] = std::move(own);
    }
  return pieces;
}

}  // namespace

void gather_features(const DenseSource& source, const Image& image, const Features& out,
                     int threads) {
  const int channels = source.channels();
  const Size blocks =
      Size((image.height - 1) / out.block_rows + 1) * ((image.width - 1) / out.block_columns + 1);
  std::fill_n(out.mean, blocks * channels, NAN), std::fill_n(out.variance, blocks * channels, NAN);
  Pieces pieces;
  std::mutex guard;
  source.visit(image, true, threads, [&](Tile tile, const auto& compute) {
    if (out.weights && !out.maxima.groups && !has_weight(out.weights, image.width, tile)) return;
    const int rows = tile.bottom - tile.top, columns = tile.right - tile.left;
    const Size row_floats = Size(columns) * channels, spare = kValuesSpare * (channels + 1);
    const auto data = make_buffer<float>(rows * row_floats + spare);
    std::fill_n(data.get() + rows * row_floats, spare, 0.0f);
    compute({data.get(), row_floats, channels, out.part, false});
    const Values values = {data.get(), row_floats, rows, columns, channels, nullptr, image.width};
    if (Maxima maxima = out.maxima; maxima.groups) {
      const Size corner = (Size(tile.top) * image.width + tile.left) * maxima.groups;
      maxima.values += corner, maxima.angles += corner;
      kernels().find_maxima(values, maxima);
    }
    Pieces own = summarise(values, tile, image, out);
    const std::lock_guard lock(guard);
    pieces.merge(own);
  });
  merge(pieces, channels, out);
}

}  // namespace jv
