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

struct Canvas {  // each pixel's value, and its squared distance to the vertex that gave it
  float *value, *distance;
  Size stride;
};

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
};

// Paints some columns of one vertex's tile. `at` is its nearest pixel; it lies (dx, dy) from there.
template <bool kCentre>
JV_INLINE void paint_columns(const DualBasis& basis, const float* terms, Canvas at, float dx,
                             float dy, int inner) {
  constexpr int kRows = kRegisters / 4, kRowFloats = 2 * kTileBlock;
  constexpr int kTermFloats = kTileBlock * kRowFloats;
  const RowAccess<kCentre> access = {inner};
  const Floats x = access.offsets() - dx, x_squared = x * x;
  const int term_count = basis.even_terms + basis.odd_terms;
  const auto paint = [&](int y, Floats folded) __attribute__((always_inline)) {
    float *value = at.value + y * at.stride, *distance = at.distance + y * at.stride;
    const Floats mine = x_squared + (y - dy) * (y - dy), best = access.read(distance);
    access.write(value, mine < best ? access.unfold(folded) : access.read(value));
    access.write(distance, lesser(mine, best));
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
    JV_UNROLL
    for (int r = 0; r < kRows; ++r) {
      paint(top + r, even[r] + odd[r]);
      if (top + r > 0) paint(-top - r, even[r] - odd[r]);
    }
  }
}

struct VertexBatch {
  const float* jet[kLanes];
  Size pixel[kLanes];  // offset into the canvas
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
    const Canvas at = {canvas.value + batch.pixel[i], canvas.distance + batch.pixel[i],
                       canvas.stride};
    paint_columns<true>(basis, terms + 2 * i, at, batch.dx[i], batch.dy[i], 0);
    for (int inner = kLanes / 2; inner <= basis.half_size; inner += kLanes / 2)
      paint_columns<false>(basis, terms + 2 * i, at, batch.dx[i], batch.dy[i], inner);
  }
}

JV_INLINE bool touches(const double* point, Tile tile, float radius) {
  return point[0] >= tile.left - radius && point[0] <= tile.right - 1 + radius &&
         point[1] >= tile.top - radius && point[1] <= tile.bottom - 1 + radius;
}

// The nearest pixel, a half rounding up, for x > -2^20.
JV_INLINE int nearest_pixel(double x) { return int(x + (0.5 + (1 << 20))) - (1 << 20); }

// Writes the tile of `image`, whose rows are `row_stride` apart.
void reconstruct(const Bank& bank, const DualBasis& basis, const double* points, const float* jets,
                 Size count, Tile tile, float* image, Size row_stride) {
  Tile box = {INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN};  // what the vertices' tiles write to
  for (Size i = 0; i < count; ++i) {
    if (!touches(points + 2 * i, tile, basis.radius)) continue;
    const int x = nearest_pixel(points[2 * i]), y = nearest_pixel(points[2 * i + 1]);
    box = {lesser(box.top, y + 1 - basis.rows), greater(box.bottom, y + basis.rows),
           lesser(box.left, x + 1 - basis.columns), greater(box.right, x + basis.columns + 1)};
  }
  if (box.top > box.bottom) box = {0, 0, 0, 0};
  // Whole vectors from the tile's edge on, so that the last pass reads aligned.
  box.left = tile.left + ((box.left - tile.left) & -kLanes);
  const Size stride = round_up(box.right - box.left, kLanes);
  const Size area = stride * (box.bottom - box.top);
  const int term_floats = 2 * kLanes * (basis.even_terms + basis.odd_terms);
  const Scratch<float> memory(term_floats + 2 * area);
  const Canvas canvas = {memory + term_floats, memory + term_floats + area, stride};
  const Floats too_far = (Floats)((Ints)splat(basis.radius * basis.radius) + 1);
  for (Size i = 0; i < area; i += kLanes) store(canvas.distance + i, too_far);

  VertexBatch batch = {};
  for (Size i = 0; i < count; ++i) {
    if (!touches(points + 2 * i, tile, basis.radius)) continue;
    const int x = nearest_pixel(points[2 * i]), y = nearest_pixel(points[2 * i + 1]);
    const int lane = batch.count++;
    batch.jet[lane] = jets + i * 2 * bank.channels;
    batch.pixel[lane] = (y - box.top) * stride + x - box.left;
    batch.dx[lane] = float(points[2 * i] - x), batch.dy[lane] = float(points[2 * i + 1] - y);
    if (batch.count == kLanes) paint_batch(bank, basis, batch, canvas, memory), batch.count = 0;
  }
  if (batch.count) paint_batch(bank, basis, batch, canvas, memory);

  for (int y = tile.top; y < tile.bottom; ++y) {
    const bool painted = y >= box.top && y < box.bottom;
    for (int x = tile.left; x < tile.right; x += kLanes) {
      Floats v{};
      if (painted && x >= box.left && x < box.right) {
        const Size at = (y - box.top) * stride + x - box.left;
        v = load(canvas.distance + at) < too_far ? load(canvas.value + at) : v;
      }
      store_first(image + y * row_stride + x, v, tile.right - x);
    }
  }
}
