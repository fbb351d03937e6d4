#include "experiment/scoring.h"

#include <algorithm>

namespace jv {
namespace {

class CellScorer {
 public:
  CellScorer(const JitKernels& jit, const Reconstructor& reconstructor, const SampledCells& cells)
      : jit_(jit),
        reconstructor_(reconstructor),
        cells_(cells),
        samples_(cells.points.size()),
        jet_floats_(2 * reconstructor.plan().bank().channels),
        compare_(*cells.starts[0]),
        points_(samples_),
        jets_(samples_) {
    for (Size s = 0; s < samples_; ++s) pictures_.emplace_back(jit, cells.starts[0]->framing());
  }

  // `placed` is null for least squares.
  void score(Size cell, const double* placed, double* errors, double* nearest) {
    const Size first = cells_.entry_bounds[cell], end = cells_.entry_bounds[cell + 1];
    const Size vertex = cells_.vertex_bounds[cell], count = cells_.vertex_bounds[cell + 1] - vertex;
    for (Size s = 0; s < samples_; ++s) {
      points_[s] = cells_.points[s] + 2 * vertex, jets_[s] = cells_.jets[s] + jet_floats_ * vertex;
      if (s > 0) pictures_[s].draw(reconstructor_, points_[s], jets_[s], count);
    }
    if (!placed) placed = least_squares(cell, count);
    const auto blended = make_buffer<float>(count * jet_floats_);
    for (Size g = first; g < end; ++g, placed += 2 * count) {
      const double* weights = cells_.weights + g * samples_;
      const Size heaviest = std::max_element(weights, weights + samples_) - weights;
      const Framed& sample = heaviest ? pictures_[heaviest] : *cells_.starts[cell];
      const Framed &truth = *cells_.truths[g], &next = *cells_.truths[std::min(g + 1, end - 1)];
      if (!cells_.is_sample[g]) {
        jit_.blend(jets_.data(), weights, samples_, count * jet_floats_, blended.get());
        pictures_[0].draw(reconstructor_, placed, blended.get(), count);
      }
      errors[g] = compare_(truth, cells_.is_sample[g] ? sample : pictures_[0], next);
      if (nearest) nearest[g] = cells_.is_sample[g] ? errors[g] : compare_(truth, sample, truth);
    }
  }

 private:
  const double* least_squares(Size cell, Size count) {
    const Size first = cells_.entry_bounds[cell], entries = cells_.entry_bounds[cell + 1] - first;
    const double *own = cells_.cameras + cell * samples_ * kCameraDoubles,
                 *novels = cells_.novels + first * kCameraDoubles;
    cameras_.assign(own, own + samples_ * kCameraDoubles);
    cameras_.insert(cameras_.end(), novels, novels + entries * kCameraDoubles);
    placed_.resize((samples_ + entries) * count * 2);
    jit_.positions(points_.data(), cameras_.data(), cells_.weights + first * samples_, samples_,
                   entries, count, placed_.data());
    return placed_.data() + samples_ * count * 2;
  }

  const JitKernels& jit_;
  const Reconstructor& reconstructor_;
  const SampledCells& cells_;
  const Size samples_, jet_floats_;
  Comparer compare_;
  std::vector<Framed> pictures_;  // the entry's, then those of the samples after the start
  std::vector<const double*> points_;
  std::vector<const float*> jets_;
  std::vector<double> cameras_, placed_;
};

}  // namespace

void score_cells(const JitKernels& jit, const Reconstructor& reconstructor,
                 const SampledCells& cells, double* errors, double* nearest) {
  const Size count = cells.starts.size();
  CellScorer scorer(jit, reconstructor, cells);
  // Every second view is an entry, so cells that are two apart share most of their truths.
  for (Size parity : {0, 1}) {
    for (Size k = 0, offset = 0; k < count; ++k) {
      const Size entries = cells.entry_bounds[k + 1] - cells.entry_bounds[k];
      if (k % 2 == parity && entries > 0)
        scorer.score(k, cells.placed.empty() ? nullptr : cells.placed.data() + offset, errors,
                     nearest);
      offset += 2 * entries * (cells.vertex_bounds[k + 1] - cells.vertex_bounds[k]);
    }
  }
}

}  // namespace jv
