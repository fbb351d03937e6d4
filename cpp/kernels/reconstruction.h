// Reconstruction after Poetzsch et al.: each pixel takes the dual-wavelet expansion of its nearest
// vertex's jet, or 0 if no vertex is within the radius. The earlier vertex wins a tie.
//
// Sums and differences of mirrored orientations are even or odd in each axis, so one quadrant of
// a vertex's tile gives all four. A vector holds the part that is even in x and the part that is
// odd, side by side, for kLanes / 2 columns; terms even in y come before those odd in y.
#pragma once

constexpr int kTileBlock = 8;  // the basis comes in squares of this many pixels

namespace lane {
// From (right, left) pairs at |x| = 0, 1, ... to pixels in ascending x.
constexpr int unfolded_centre(int i) {
  const int x = i + 1 - kLanes / 2;
  return x == kLanes / 2 ? 0 : x >= 0 ? 2 * x : 1 - 2 * x;
}
constexpr int unfolded_sides(int i) { return i < kLanes / 2 ? kLanes - 1 - 2 * i : 2 * i - kLanes; }
}  // namespace lane

// From some pixel on: the image, and each pixel's squared distance to the vertex that gave it its
// value. That is negative outside the tile, where the image must not be touched.
struct Canvas {
  float *value, *distance;
  Size value_stride, distance_stride;
  Canvas from(Size x, Size y) const {
    return {value + y * value_stride + x, distance + y * distance_stride + x, value_stride,
            distance_stride};
  }
};

__attribute__((noinline)) void write_singly(float* at, Ints offsets, Ints wanted, Floats values) {
  for (int i = 0; i < kLanes; ++i)
    if (wanted[i]) at[offsets[i]] = values[i];
}

// The pixels of one row at the columns [inner, inner + kLanes / 2) to either side of a vertex.
template <bool kCentre> struct RowAccess {
  int inner;
  JV_INLINE Floats offsets() const {
    const Ints i = lane_numbers();
    if (kCentre) return i == kLanes - 1 ? splat(1e9f) : to_floats(i + 1 - kLanes / 2);
    return to_floats(i < kLanes / 2 ? i + 1 - kLanes / 2 - inner : i - kLanes / 2 + inner);
  }
  JV_INLINE Floats unfold(Floats v) const {
    v = v * to_floats(1 - 2 * (lane_numbers() & 1)) + swap_pairs(v);
    return kCentre ? shuffle<lane::unfolded_centre>(v, v) : shuffle<lane::unfolded_sides>(v, v);
  }
  JV_INLINE Floats read(const float* at) const {
    if (kCentre) return load(at + 1 - kLanes / 2);
    return shuffle<lane::from<0>>(load<Half>(at + 1 - kLanes / 2 - inner), load<Half>(at + inner));
  }
  JV_INLINE void write(float* at, Floats v) const {
    if (kCentre) return store(at + 1 - kLanes / 2, v);
    store(at + 1 - kLanes / 2 - inner, shuffle<lane::from<0>>(v, v, EachHalfLane{}));
    store(at + inner, shuffle<lane::from<kLanes / 2>>(v, v, EachHalfLane{}));
  }
  // Where a < b. Unless the row is `inside` the tile, its other pixels may not even be read.
  JV_INLINE void write_if_less(Floats a, Floats b, float* at, Floats v, bool inside) const {
#if defined(__AVX512F__)
    if (kCentre)
      return _mm512_mask_storeu_ps(at + 1 - kLanes / 2, _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), v);
#endif
    if (inside) write(at, a < b ? v : read(at));
    else write_singly(at, truncate(offsets()), a < b, v);
  }
};

// Paints some columns of one vertex's tile. `at` is its nearest pixel; it lies (dx, dy) from there.
template <bool kCentre>
JV_INLINE void paint_columns(const DualBasis& basis, const float* terms, Canvas at, float dx,
                             float dy, int inner, bool inside) {
  constexpr int kRows = kRegisters / 4, kRowFloats = 2 * kTileBlock;
  constexpr int kTermFloats = kTileBlock * kRowFloats;
  const RowAccess<kCentre> access = {inner};
  const Floats x = access.offsets() - dx, x_squared = x * x;
  const int term_count = basis.even_terms + basis.odd_terms;
  const auto paint = [&](int y, float y_squared, Floats folded) __attribute__((always_inline)) {
    const Canvas row = at.from(0, y);
    const Floats mine = x_squared + y_squared, best = access.read(row.distance);
    access.write_if_less(mine, best, row.value, access.unfold(folded), inside);
    access.write(row.distance, lesser(mine, best));
  };
  for (int top = 0; top <= basis.half_size; top += kRows) {
    const Size square = inner / kTileBlock * (basis.rows / kTileBlock) + top / kTileBlock;
    const float* values = basis.values + square * term_count * kTermFloats +
                          top % kTileBlock * kRowFloats + inner % kTileBlock * 2;
    const float* term = terms;
    const auto accumulate = [&](Floats* sums, int count) __attribute__((always_inline)) {
      for (int t = 0; t < count; ++t, values += kTermFloats, term += 2 * kLanes) {
        const Floats pair = splat_pair(term);
        JV_UNROLL
        for (int r = 0; r < kRows; ++r) sums[r] += pair * load(values + r * kRowFloats);
      }
    };
    Floats even[kRows] = {}, odd[kRows] = {};
    accumulate(even, basis.even_terms);
    accumulate(odd, basis.odd_terms);
    float below[kRows + kLanes], above[kRows + kLanes];
    JV_UNROLL
    for (int r = 0; r < kRows; r += kLanes) {
      const Floats rows = to_floats(lane_numbers() + top + r);
      store(below + r, (rows - dy) * (rows - dy)), store(above + r, (rows + dy) * (rows + dy));
    }
    __asm__("" : "+m"(below), "+m"(above));  // a broadcast from memory is free; a shuffle is not
    JV_UNROLL
    for (int r = 0; r < kRows; ++r) {
      paint(top + r, below[r], even[r] + odd[r]);
      if (top + r > 0) paint(-top - r, above[r], even[r] - odd[r]);
    }
  }
}

struct VertexBatch {
  const float* jet[kLanes];
  int x[kLanes], y[kLanes];  // the nearest pixel, on the canvas
  bool inside[kLanes];       // whether all that it may paint is
  float dx[kLanes], dy[kLanes];
  int count;
};

void paint_batch(const Bank& bank, const DualBasis& basis, const VertexBatch& batch, Canvas canvas,
                 float* terms) {
  JetBatch jets;
  load_jets(bank.channels, [&](int i) { return batch.jet[lesser(i, batch.count - 1)]; }, jets);
  shift_phases(bank, -load(batch.dx), -load(batch.dy), jets);
  const auto part = [&](int i) {
    return load((const float*)jets.channel + basis.sources[i] * kLanes) * basis.signs[i];
  };
  for (int t = 0; t < basis.even_terms + basis.odd_terms; ++t) {
    const Floats even = part(4 * t) + part(4 * t + 1), odd = part(4 * t + 2) + part(4 * t + 3);
    store(terms + 2 * t * kLanes, shuffle<lane::zipped<0>>(even, odd));
    store(terms + (2 * t + 1) * kLanes, shuffle<lane::zipped<1>>(even, odd));
  }
  for (int i = 0; i < batch.count; ++i) {
    const Canvas at = canvas.from(batch.x[i], batch.y[i]);
    const float dx = batch.dx[i], dy = batch.dy[i];
    paint_columns<true>(basis, terms + 2 * i, at, dx, dy, 0, batch.inside[i]);
    for (int inner = kLanes / 2; inner <= basis.half_size; inner += kLanes / 2)
      paint_columns<false>(basis, terms + 2 * i, at, dx, dy, inner, batch.inside[i]);
  }
}

JV_INLINE bool touches(const double* point, Tile tile, float radius) {
  return point[0] >= tile.left - radius && point[0] <= tile.right - 1 + radius &&
         point[1] >= tile.top - radius && point[1] <= tile.bottom - 1 + radius;
}

// The nearest pixel, a half rounding up, for x > -2^20.
JV_INLINE int nearest_pixel(double x) { return int(x + (0.5 + (1 << 20))) - (1 << 20); }

// The pixels that a vertex's vectors cover.
JV_INLINE Tile covered(const DualBasis& basis, int x, int y) {
  return {y + 1 - basis.rows, y + basis.rows, x + 1 - basis.columns, x + basis.columns + 1};
}

// No pixel of `box` is taken yet, and only those of `tile` can be.
void reset_distances(float* distance, Size stride, Tile box, Tile tile, float radius) {
  const Floats too_far = (Floats)((Ints)splat(radius * radius) + 1), barred = splat(-1);
  for (int x = 0; x < stride; x += kLanes) {
    const Ints columns = lane_numbers() + x + box.left;
    const Floats open = ((columns >= tile.left) & (columns < tile.right)) ? too_far : barred;
    float* at = distance + x;
    for (int y = box.top; y < box.bottom; ++y, at += stride)
      store(at, y >= tile.top && y < tile.bottom ? open : barred);
  }
}

// Writes the tile of `image`, whose rows are `row_stride` apart.
void reconstruct(const Bank& bank, const DualBasis& basis, const double* points, const float* jets,
                 Size count, Tile tile, float* image, Size row_stride) {
  for (int y = tile.top; y < tile.bottom; ++y)
    for (int x = tile.left; x < tile.right; x += kLanes)
      store_first(image + y * row_stride + x, Floats{}, tile.right - x);
  Tile box = {INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN};
  for (Size i = 0; i < count; ++i) {
    if (!touches(points + 2 * i, tile, basis.radius)) continue;
    const Tile own = covered(basis, nearest_pixel(points[2 * i]), nearest_pixel(points[2 * i + 1]));
    box = {lesser(box.top, own.top), greater(box.bottom, own.bottom), lesser(box.left, own.left),
           greater(box.right, own.right)};
  }
  if (box.top > box.bottom) return;
  const Size stride = round_up(box.right - box.left, kLanes);
  const int term_floats = 2 * kLanes * (basis.even_terms + basis.odd_terms);
  const Scratch<float> memory(term_floats + stride * (box.bottom - box.top));
  const Canvas canvas = {image + box.top * row_stride + box.left, memory + term_floats, row_stride,
                         stride};
  reset_distances(canvas.distance, stride, box, tile, basis.radius);

  VertexBatch batch = {};
  for (Size i = 0; i < count; ++i) {
    if (!touches(points + 2 * i, tile, basis.radius)) continue;
    const int x = nearest_pixel(points[2 * i]), y = nearest_pixel(points[2 * i + 1]);
    const int lane = batch.count++;
    const Tile own = covered(basis, x, y);
    batch.jet[lane] = jets + i * 2 * bank.channels;
    batch.x[lane] = x - box.left, batch.y[lane] = y - box.top;
    batch.inside[lane] = (own.top >= tile.top) & (own.bottom <= tile.bottom) &
                         (own.left >= tile.left) & (own.right <= tile.right);
    batch.dx[lane] = float(points[2 * i] - x), batch.dy[lane] = float(points[2 * i + 1] - y);
    if (batch.count == kLanes) paint_batch(bank, basis, batch, canvas, memory), batch.count = 0;
  }
  if (batch.count) paint_batch(bank, basis, batch, canvas, memory);
}
