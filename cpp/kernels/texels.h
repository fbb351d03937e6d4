// Reads pictures of four bytes a pixel, at a different place in each lane. Edges are continued.
#pragma once

using Texel = Floats[4];  // each part from 0 to 255

// Texels index and index + 1. They come in one load, which beats the gather instructions.
JV_INLINE void load_neighbours(const uint32_t* texels, const int32_t* index, Ints& left,
                               Ints& right) {
  Pairs low{}, high{};
  JV_UNROLL
  for (int i = 0; i < kLanes / 2; ++i) {
    low[i] = load<uint64_t>(texels + index[i]);
    high[i] = load<uint64_t>(texels + index[i + kLanes / 2]);
  }
  left = shuffle<lane::every_second<0>>((Ints)low, (Ints)high);
  right = shuffle<lane::every_second<1>>((Ints)low, (Ints)high);
}

JV_INLINE Floats level(Ints texels, int part) { return to_floats((texels >> (8 * part)) & 255); }

// Bilinear.
JV_INLINE void look_up(const Texture& texture, Floats x, Floats y, Texel& out) {
  x = clamp(x, Floats{}, splat(texture.width - 1.002f));
  y = clamp(y, Floats{}, splat(texture.height - 1.002f));
  const Ints column = truncate(x), row = truncate(y);
  const Floats across = x - to_floats(column), down = y - to_floats(row);
  alignas(64) int32_t index[kLanes];
  store(index, row * texture.width + column);
  Ints left[2], right[2];
  JV_UNROLL
  for (int r = 0; r < 2; ++r)
    load_neighbours(texture.texels + r * texture.width, index, left[r], right[r]);
  const Floats d = across * down, b = across - d, c = down - d, a = 1 - across - c;
  JV_UNROLL
  for (int p = 0; p < 4; ++p)
    out[p] = a * level(left[0], p) + b * level(right[0], p) + c * level(left[1], p) +
             d * level(right[1], p);
}

JV_INLINE void catmull_rom(Floats t, Floats (&weights)[4]) {
  weights[0] = t * (-0.5f + t * (1 - 0.5f * t)), weights[1] = 1 + t * t * (1.5f * t - 2.5f);
  weights[3] = t * t * (0.5f * t - 0.5f), weights[2] = 1 - weights[0] - weights[1] - weights[3];
}

// Bicubic, which keeps a moved picture as sharp as one that has not moved. The texture has a rim of
// kCubicRim texels all round, and (0, 0) is the first one inside it.
JV_INLINE void look_up_sharply(const Texture& texture, Floats x, Floats y, Texel& out) {
  constexpr int kRowsAhead = 7;
  x = clamp(x, Floats{}, splat(texture.width - 2 * kCubicRim - 1));
  y = clamp(y, Floats{}, splat(texture.height - 2 * kCubicRim - 1));
  const Ints column = truncate(x), row = truncate(y);
  const Floats right = x - to_floats(column), lower = y - to_floats(row);
  alignas(64) int32_t index[kLanes];
  store(index, (row + kCubicRim - 1) * texture.width + column + kCubicRim - 1);
  // A tile's rows are too short for the processor to see the next ones coming.
  __builtin_prefetch(texture.texels + index[kLanes / 2] + kRowsAhead * texture.width);
  Ints texels[4][4];
  const auto load_pair = [&](int r, int c) {
    load_neighbours(texture.texels + r * texture.width + c, index, texels[r][c], texels[r][c + 1]);
  };
  load_pair(1, 1), load_pair(2, 1);
  // Most of a photograph is so smooth that the four nearest texels tell as much as sixteen.
  using Parts = uint8_t __attribute__((vector_size(4 * kLanes)));
  const Parts a = (Parts)texels[1][1], b = (Parts)texels[1][2], c = (Parts)texels[2][1],
              d = (Parts)texels[2][2];
  const Parts range = greater(greater(a, b), greater(c, d)) - lesser(lesser(a, b), lesser(c, d));
  if (!any(((Ints)range & int32_t(0xfcfcfcfc)) != 0)) {
    JV_UNROLL
    for (int p = 0; p < 4; ++p) {
      const auto along = [&](int r) {
        return level(texels[r][1], p) + right * (level(texels[r][2], p) - level(texels[r][1], p));
      };
      out[p] = along(1) + lower * (along(2) - along(1));
    }
    return;
  }
  Floats across[4], down[4];
  catmull_rom(right, across), catmull_rom(lower, down);
  for (Floats& part : out) part = Floats{};
  JV_UNROLL
  for (int r = 0; r < 4; ++r) {
    load_pair(r, 0), load_pair(r, 2);
    JV_UNROLL
    for (int p = 0; p < 4; ++p)
      out[p] += down[r] * (across[0] * level(texels[r][0], p) + across[1] * level(texels[r][1], p) +
                           across[2] * level(texels[r][2], p) + across[3] * level(texels[r][3], p));
  }
}
