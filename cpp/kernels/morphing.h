// Colours a novel view from whole photographs, each pulled along its own warp.
#pragma once

// A warp's x, y and weight along a pixel row of a tile, interpolated between its nodes.
struct WarpRows {
  alignas(64) float values[3][2][kTileSide];
  int row;

  void move_to(const Morph& morph, const Warp& warp, int left, int node_row) {
    if (row == node_row) return;
    const bool is_next = row == node_row - 1;
    row = node_row;
    for (int r = is_next; r < 2; ++r) {
      for (int p = 0; p < 3; ++p) {
        const float* nodes = warp.planes + (Size(p) * morph.rows + row + r) * morph.columns;
        float* to = values[p][(row + r) & 1];
        for (int x = 0; x < kTileSide; x += kLanes) {
          const Ints pixels = lane_numbers() + left + x;
          const Ints before = lesser(pixels >> morph.log_pitch, Ints{} + morph.columns - 2);
          const Floats across =
              to_floats(pixels) * (1.0f / (1 << morph.log_pitch)) - to_floats(before);
          alignas(64) int32_t index[kLanes];
          store(index, before);
          __builtin_prefetch(nodes + 2 * morph.columns + index[kLanes - 1]);
          Ints first, second;
          load_neighbours(reinterpret_cast<const uint32_t*>(nodes), index, first, second);
          store(to + x, (Floats)first + across * ((Floats)second - (Floats)first));
        }
      }
    }
  }
  JV_INLINE Floats at(int plane, int x, float down) const {
    const Floats above = load(values[plane][row & 1] + x);
    return above + down * (load(values[plane][~row & 1] + x) - above);
  }
};

// Lays the drawn surface over the colours and coverage, as far as it is trusted.
JV_INLINE void overlay(const Morph& morph, Size index, int count, Texel& sum) {
  const Ints texels =
      (Ints)load_first(reinterpret_cast<const float*>(morph.surface) + index, count);
  const Floats share = level(texels, 3) * (morph.trust / 255);
  for (int p = 0; p < 4; ++p) sum[p] += share * ((p < 3 ? level(texels, p) : splat(255)) - sum[p]);
}

void morph_tile(const Morph& morph, Tile area, const Target& target) {
  WarpRows rows[kMostWarps];
  for (WarpRows& own : rows) own.row = -2;
  BackdropRows backdrop, old_backdrop;
  Target old = target;
  old.backdrop = morph.old_backdrop, old.backdrop_side = morph.old_backdrop_side;
  const int width = area.right - area.left;
  for (int y = area.top; y < area.bottom; ++y) {
    const int node_row = lesser(y >> morph.log_pitch, morph.rows - 2);
    const float down = float(y) / (1 << morph.log_pitch) - node_row;
    for (int w = 0; w < morph.count; ++w)
      rows[w].move_to(morph, morph.warps[w], area.left, node_row);
    if (target.backdrop) backdrop.move_to(target, area, y);
    if (old.backdrop) old_backdrop.move_to(old, area, y);
    for (int x = 0; x < width; x += kLanes) {
      const Size index = Size(y) * target.width + area.left + x;
      __builtin_prefetch(
          target.picture + (index + 4 * target.width) * (target.colours + target.with_alpha), 1);
      Texel sum = {}, texel;
      for (int w = 0; w < morph.count; ++w) {
        const Floats weight = rows[w].at(2, x, down);
        if (!any(weight > 0)) continue;
        look_up_sharply(morph.warps[w].texture, rows[w].at(0, x, down), rows[w].at(1, x, down),
                        texel);
        for (int p = 0; p < 4; ++p) sum[p] += weight * texel[p];
      }
      if (morph.surface) overlay(morph, index, width - x, sum);
      const Floats coverage = morph.cut_out ? clamp(sum[3] / 255, Floats{}, splat(1)) : splat(1);
      Colour colour;
      for (int c = 0; c < 3; ++c) {
        if (old.backdrop) sum[c] -= (1 - coverage) * old_backdrop.at(c, x);
        colour.part[c] = clamp(sum[c], Floats{}, 255 * coverage);
      }
      write_picture(target, colour, coverage, backdrop, index, x, width - x);
    }
  }
}
