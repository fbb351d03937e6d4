#include "experiment/framed.h"

#include <algorithm>

namespace jv {
namespace {

constexpr int kWidestVector = 16, kNarrowestVector = 8;
constexpr int kSquare = 5;  // shifts are tried in squares, which may reach past the last one

bool is_empty(Tile tile) { return tile.top >= tile.bottom || tile.left >= tile.right; }

}  // namespace

Framed::Framed(const JitKernels& jit, Framing framing)
    : jit_(jit),
      framing_(framing),
      stride_((framing.width + 2 * framing.max_shift + kWidestVector - 1) & -kWidestVector),
      spans_(2 * stride_ / kNarrowestVector) {
  // The other picture may reach max_shift rows past this one, which is then shifted as far again.
  // A shift to the left reaches into the row above, once for each picture.
  const Size above = 2 * framing.max_shift + 2, below = 2 * framing.max_shift + kSquare;
  const Size floats = (above + framing.height + below) * stride_;
  memory_ = make_buffer<float>(floats);
  std::fill_n(memory_.get(), floats, 0.0f);
  origin_ = memory_.get() + above * stride_;
  bits_.resize(floats / 8 + 2 * kWidestVector * sizeof(float));  // they are read in whole vectors
  bit_origin_ = above * stride_ / 8;
}

void Framed::take(const float* picture) {
  for (Size y = 0; y < framing_.height; ++y)
    std::copy_n(picture + y * framing_.width, framing_.width, origin_ + y * stride_);
  written_ = {0, framing_.height, 0, framing_.width};
  summarise();
}

void Framed::draw(const Reconstructor& reconstructor, const double* points, const float* jets,
                  Size count) {
  Tile own = reconstructor.extent(points, count, {0, framing_.height, 0, framing_.width});
  own.left &= -kWidestVector;
  own.right = std::min((own.right + kWidestVector - 1) & -kWidestVector, framing_.width);
  if (is_empty(own)) own = {};
  const Tile old = is_empty(written_) ? own : written_;
  const Tile both = {std::min(own.top, old.top), std::max(own.bottom, old.bottom),
                     std::min(own.left, old.left), std::max(own.right, old.right)};
  reconstructor.paint(points, jets, count, both, origin_, stride_);
  written_ = own;
  summarise();
}

void Framed::summarise() {
  std::fill(bits_.begin(), bits_.end(), 0);
  jit_.summarise(origin_, stride_, Size(framing_.height) * framing_.width, framing_.max_shift,
                 written_.top, written_.bottom, bits_.data() + bit_origin_, spans_.data(),
                 &summary_);
}

double Framed::blank_error() const {
  const double range = std::max(summary_.highest, 0.0) - std::min(summary_.lowest, 0.0);
  return summary_.used > 0 ? summary_.mass / summary_.used / range : 0;
}

Comparer::Comparer(const Framed& model) : spans_(model.spans_.size()) {
  const Size side = 2 * model.framing_.max_shift + kSquare;
  sums_.resize(2 * side * side);
}

double Comparer::operator()(const Framed& truth, const Framed& image, const Framed& next_truth) {
  double error = 0;
  if (&truth != &image)
    truth.jit_.relative_error(truth.origin_, truth.bits_.data() + truth.bit_origin_,
                              truth.spans_.data(), &truth.summary_, image.origin_,
                              image.bits_.data() + image.bit_origin_, image.spans_.data(),
                              &image.summary_, next_truth.origin_, truth.stride_,
                              truth.framing_.max_shift, spans_.data(), sums_.data(), &error);
  return error;
}

}  // namespace jv
