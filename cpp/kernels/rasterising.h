// A depth buffer with kSubsamples per pixel. The lanes are a pixel's subsamples, which suits
// triangles only a few pixels across. A depth's lowest byte carries the light that falls there.
#pragma once

constexpr int kSubsampleVectors = kSubsamples / kLanes;
constexpr float kNothing = 1e30f;  // the depth where no triangle is

struct DepthTile {
  Floats (*pixels)[kTileSide][kSubsampleVectors];
  int left[kTileSide], right[kTileSide];  // each row's pixels that have been cleared, in the tile
};

// A 4 x 4 grid, sheared so that no two subsamples share a row or a column.
JV_INLINE Complex subsample_offsets(int vector, float softness) {
  const Ints i = lane_numbers() + vector * kLanes;
  return {(to_floats(4 * (i & 3) + (i >> 2)) - 7.5f) * (softness / 16),
          (to_floats(4 * (i >> 2) + 3 - (i & 3)) - 7.5f) * (softness / 16)};
}

// Makes sure that a row's pixels [from, to) are cleared; only touched pixels ever are.
JV_INLINE void open_span(DepthTile& tile, int y, int from, int to) {
  if (from >= tile.left[y] && to <= tile.right[y]) return;
  from &= -kLanes, to = round_up(to, kLanes);
  if (tile.left[y] == tile.right[y]) tile.left[y] = tile.right[y] = from;
  const auto clear = [&](int first, int end) {
    for (int x = first; x < end; ++x)
      for (Floats& depth : tile.pixels[y][x]) depth = splat(kNothing);
  };
  clear(from, tile.left[y]), clear(tile.right[y], to);
  tile.left[y] = lesser(tile.left[y], from), tile.right[y] = greater(tile.right[y], to);
}

// Coordinates must be finite and small enough for int.
JV_INLINE void draw_triangle(ScreenPoint a, ScreenPoint b, ScreenPoint c, float softness, Tile area,
                             DepthTile& tile) {
  const float reach = softness / 2;
  const auto first = [&](float x, int edge) { return int(greater(x - edge + 1 - reach, 0.0f)); };
  const auto end = [&](float x, int edge, int far) {
    return lesser(int(x - edge + 1 + reach), far - edge);
  };
  const int left = first(lesser(a.x, lesser(b.x, c.x)), area.left);
  const int top = first(lesser(a.y, lesser(b.y, c.y)), area.top);
  const int right = end(greater(a.x, greater(b.x, c.x)), area.left, area.right);
  const int bottom = end(greater(a.y, greater(b.y, c.y)), area.top, area.bottom);
  if (left >= right) return;
  // u and v weigh b and c.
  const float bx = b.x - a.x, by = b.y - a.y, cx = c.x - a.x, cy = c.y - a.y;
  const float unit = 1 / (bx * cy - by * cx);
  const float ux = cy * unit, uy = -cx * unit, vx = -by * unit, vy = bx * unit;
  const float to_b = b.depth - a.depth, to_c = c.depth - a.depth;
  constexpr float kSeam = -1e-4f;  // so that rounding opens no crack between neighbours
  for (int y = top; y < bottom; ++y) {
    open_span(tile, y, left, right);
    JV_UNROLL
    for (int s = 0; s < kSubsampleVectors; ++s) {
      const Complex offset = subsample_offsets(s, softness);
      const Floats dx = offset.re + (area.left + left - a.x), dy = offset.im + (area.top + y - a.y);
      Floats u = dx * ux + dy * uy, v = dx * vx + dy * vy;
      for (int x = left; x < right; ++x, u += ux, v += vx) {
        Floats& nearest = tile.pixels[y][x][s];
        const Ints light = truncate(a.light + u * (b.light - a.light) + v * (c.light - a.light));
        const Floats depth =
            (Floats)(((Ints)(a.depth + u * to_b + v * to_c) & ~255) | (light & 255));
        nearest = lesser(lesser(u, v), 1 - u - v) >= kSeam ? lesser(depth, nearest) : nearest;
      }
    }
  }
}

struct Fragment {                    // the part of each of kLanes pixels that one surface covers
  Floats share, x, y, depth, light;  // x and y are its centre's offset within the pixel
};

// The nearest surface in kLanes pixels, and all that lies clearly behind it.
JV_INLINE void resolve(const Floats (*pixels)[kSubsampleVectors], const Scene& scene,
                       Fragment& front, Fragment& back) {
  Floats depths[kSubsamples], nearest = splat(kNothing), furthest = -nearest, total{};
  for (int s = 0; s < kSubsampleVectors; ++s)
    transpose(pixels[0] + s, kSubsamples, depths + s * kLanes, kLanes);
  JV_UNROLL
  for (const Floats& depth : depths)
    nearest = lesser(nearest, depth), furthest = greater(furthest, depth), total += depth;
  front = back = Fragment{};
  if (!any((furthest - nearest > scene.gap) | (furthest == kNothing))) {
    Ints light{};
    JV_UNROLL
    for (const Floats& depth : depths) light += (Ints)depth & 255;
    front = {splat(1), Floats{}, Floats{}, total / kSubsamples, to_floats(light) / kSubsamples};
    return;
  }
  JV_UNROLL
  for (int i = 0; i < kSubsamples; ++i) {
    const Complex offset = subsample_offsets(i / kLanes, scene.softness);
    const auto add = [&](Fragment& to, Ints mine) __attribute__((always_inline)) {
      to.share = mine ? to.share + 1 : to.share, to.depth = mine ? to.depth + depths[i] : to.depth;
      to.light = mine ? to.light + to_floats((Ints)depths[i] & 255) : to.light;
      to.x = mine ? to.x + offset.re[i % kLanes] : to.x;
      to.y = mine ? to.y + offset.im[i % kLanes] : to.y;
    };
    const Ints drawn = depths[i] < kNothing, near = depths[i] - nearest <= scene.gap;
    add(front, drawn & near), add(back, drawn & ~near);
  }
  const auto average = [](Fragment& f) {
    const Floats unit = 1 / greater(f.share, splat(1));
    f = {f.share / kSubsamples, f.x * unit, f.y * unit, f.depth * unit, f.light * unit};
  };
  average(front), average(back);
}
