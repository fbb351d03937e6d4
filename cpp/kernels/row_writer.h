// Writes a tile of a dense output in narrow columns, from left to right.
#pragma once

class RowWriter {
 public:
  RowWriter(const DenseOutput& out, int rows, int most_staged)
      : out_(out),
        half_(round_up(most_staged, kLine) + 4 * kLine),
        staging_(2 * half_),
        carries_(Size(rows) * kLine),
        staged_(staging_ + kLine) {
    __builtin_memset(staging_, 0, 2 * half_ * sizeof(float));
  }
  ~RowWriter() { drain(waiting_), finish_streaming(); }

  // Where the pixels of the next write are put; whole vectors may spill past them.
  float* staged() const { return staged_; }

  JV_INLINE void write(int row, int column, int pixels, bool ends_row) {
    float* to = out_.data + row * out_.row_floats + Size(column) * out_.floats;
    const int count = pixels * out_.floats;
    if (out_.bypass_cache && out_.floats * kLanes >= kLine)
      return stream_lines(to, count, carries_ + row * kLine, column == 0, ends_row);
    const float* from = staged_;
    for (int f = 0; f < count; f += kLanes) store_first(to + f, load(from + f), count - f);
  }

  // Streams some of the cache lines that the last write left waiting. A few at a time, between
  // computations, keep the memory busy without stalling.
  JV_INLINE void drain(int lines) {
    const int floats = lesser(lines, waiting_) * kLine;
    const float* from = from_;
    float* to = to_;
    for (int i = 0; i < floats; i += kLanes) stream(to + i, load(from + i));
    waiting_ -= floats / kLine, from_ = from + floats, to_ = to + floats;
  }

 private:
  static constexpr int kLine = 16;  // floats in a cache line

  // Only whole lines are streamed. What is left of one waits in `carry` for the next column.
  JV_INLINE void stream_lines(float* to, int count, float* carry, bool first, bool last) {
    drain(waiting_);
    float* from = staged_;
    const int behind = int(reinterpret_cast<uintptr_t>(to) / sizeof(float) % kLine);
    int i = -behind;
    if (!first) __builtin_memcpy(from - kLine, carry, kLine * sizeof(float));
    else
      for (i = 0; i < lesser(count, (kLine - behind) % kLine); ++i) to[i] = from[i];
    from_ = from + i, to_ = to + i, waiting_ = (count - i) / kLine;
    if (!last) __builtin_memcpy(carry, from + count - kLine, kLine * sizeof(float));
    else
      for (i += waiting_ * kLine; i < count; ++i) to[i] = from[i];
    staged_ += staged_ < staging_ + half_ ? half_ : -half_;
  }

  const DenseOutput out_;
  const Size half_;
  const Scratch<float> staging_, carries_;
  float *staged_, *to_ = nullptr;
  const float* from_ = nullptr;
  int waiting_ = 0;
};
