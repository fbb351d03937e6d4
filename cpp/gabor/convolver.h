// The dense responses of any filters, by Fourier transforms of tiles of one size.
#pragma once

#include <complex>
#include <vector>

#include "gabor/dense.h"
#include "runtime/memory.h"

namespace jv {

struct Extent {
  int rows, columns;
};

// The tile that convolves such an image fastest with `filters` filters of that radius.
Extent best_tile(Extent image, Extent radius, int filters);

class FourierTables {
 public:
  explicit FourierTables(int length);  // one that best_tile gives
  FourierTables(const FourierTables&) = delete;
  const Fourier& plan() const { return plan_; }

 private:
  std::vector<float> twiddles_;
  std::vector<int> slot_, in_slot_;
  Fourier plan_{};
};

class Convolver : public DenseSource {
 public:
  // `taps` is [channels][2 radius.rows + 1][2 radius.columns + 1]. With `real`, it gives only the
  // real parts, and two channels share a transform.
  Convolver(const std::complex<double>* taps, int channels, Extent radius, Extent tile,
            bool dc_free, bool real);

  int channels() const override { return channels_; }
  bool gives(Part part) const override { return real_ == (part == Part::kReal); }
  double nanoseconds(const Image& image) const override;
  void visit(const Image& image, bool small, int threads, const TileVisitor&) const override;

 private:
  const Kernels& kernels_;  // the layout of the spectra is theirs
  int channels_;
  bool dc_free_, real_;
  FourierTables down_, across_;
  Buffer<float> gains_;
  Convolution plan_{};
};

}  // namespace jv
