// Writes a tile of a dense output in narrow columns, from left to right.
#pragma once

class RowWriter {
 public:
  RowWriter(const DenseOutput& out, int rows, int most_staged)
      : out_(out), staging_(most_staged + 4 * kLine), carries_(Size(rows) * kLine) {
    __builtin_memset(staging_, 0, (most_staged + 4 * kLine) * sizeof(float));
  }
  ~RowWriter() { finish_streaming(); }

  // Where the pixels of the next write are put; whole vectors may spill past them.
  float* staged() const { return staging_ + kLine; }

  JV_INLINE void write(int row, int column, int pixels, bool ends_row) const {
    float* to = out_.data + row * out_.row_floats + Size(column) * out_.floats;
    const int count = pixels * out_.floats;
    if (out_.bypass_cache && out_.floats * kLanes >= kLine)
      return stream_lines(to, count, carries_ + row * kLine, column == 0, ends_row);
    const float* from = staged();
    for (int f = 0; f < count; f += kLanes) store_first(to + f, load(from + f), count - f);
  }

 private:
  static constexpr int kLine = 16;  // floats in a cache line

  // Streams whole lines only. What is left of one waits in `carry` for the next column.
  JV_INLINE void stream_lines(float* to, int count, float* carry, bool first, bool last) const {
    float* from = staged();
    const int behind = int(reinterpret_cast<uintptr_t>(to) / sizeof(float) % kLine);
    int i = -behind;
    if (!first) __builtin_memcpy(from - kLine, carry, kLine * sizeof(float));
    else
      for (i = 0; i < lesser(count, (kLine - behind) % kLine); ++i) to[i] = from[i];
    for (; i + kLine <= count; i += kLine) JV_UNROLL
    for (int j = 0; j < kLine; j += kLanes) stream(to + i + j, load(from + i + j));
    if (!last) __builtin_memcpy(carry, from + count - kLine, kLine * sizeof(float));
    else
      for (; i < count; ++i) to[i] = from[i];
  }

  const DenseOutput out_;
  const Scratch<float> staging_, carries_;
};
