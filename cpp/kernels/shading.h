// Colours a novel view: each visible point is looked up in the sample views that see it too.
#pragma once

struct Colour {
  Floats part[3];
};

// The fragments' colours, times their shares. Spare sources follow the others.
JV_INLINE void shade(const Scene& scene, const Fragment& fragment, Floats x, Floats y,
                     Colour& out) {
  x += fragment.x, y += fragment.y;
  Colour sum = {};
  Floats total = splat(1e-20f), need = splat(1);
  for (int s = 0; s < scene.source_count; ++s) {
    const Source& source = scene.sources[s];
    if (source.is_spare && (s == 0 || !scene.sources[s - 1].is_spare)) {
      need = greater(1 - total * 4, Floats{});
      if (!any(need * fragment.share > 0)) break;
    }
    const auto row = [&](int r) {
      const float* m = source.from_screen[r];
      return x * m[0] + y * m[1] + (fragment.depth * m[2] + m[3]);
    };
    const Floats nearness = 1 / greater(row(3), splat(1e-3f));
    const Floats u = row(0) * nearness, v = row(1) * nearness;
    Texel texel;  // red, green, blue and depth
    look_up(source.texture, u, v, texel);
    const Floats behind = greater(row(2) * nearness - texel[3], Floats{}) / scene.hiding;
    const Floats square = lesser(behind * behind, splat(1e4f));
    const Ints in_frame = (lesser(u, v) > -1) & (u < float(source.texture.width)) &
                          (v < float(source.texture.height));
    const Floats weight =
        need * (in_frame ? splat(source.weight) : splat(1e-6f)) / (1 + square * square);
    total += weight;
    for (int c = 0; c < 3; ++c) sum.part[c] += weight * texel[c];
  }
  const Floats gain = fragment.share * fragment.light * scene.exposure / total;
  for (int c = 0; c < 3; ++c) out.part[c] += gain * sum.part[c];
}

// The backdrop's rows above and below a pixel row, stretched across a tile.
struct BackdropRows {
  alignas(64) float level[3][2][kTileSide];
  int row = -1;
  float down = 0;

  void move_to(const Target& target, Tile area, int y) {
    const int side = target.backdrop_side;
    const auto place = [&](int pixel, int size) {
      return clamp((pixel + 0.5f) * side / size - 0.5f, 0.0f, side - 1.001f);
    };
    const float v = place(y, target.height);
    down = v - int(v);
    if (row == int(v)) return;
    row = int(v);
    for (int x = 0; x < kTileSide; ++x) {
      const float u = place(area.left + x, target.width);
      for (int i = 0; i < 6; ++i) {
        const float* at = target.backdrop + (i / 2 * side + row + i % 2) * side + int(u);
        level[i / 2][i % 2][x] = at[0] + (u - int(u)) * (at[1] - at[0]);
      }
    }
  }
  JV_INLINE Floats at(int colour, int x) const {
    return load(level[colour][0] + x) * (1 - down) + load(level[colour][1] + x) * down;
  }
};

namespace lane {
template <int kChannels> constexpr int packed(int i) {
  return (i / kChannels * 4 + i % kChannels) % 16;
}
}  // namespace lane

// Writes the first `count` of kLanes pixels, whose channels run from 0 to 255.
template <int kChannels>
JV_INLINE void store_pixels(const Floats* channels, int count, uint8_t* to) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  Unsigneds words{};
  JV_UNROLL
  for (int c = 0; c < kChannels; ++c)
    words |= (Unsigneds)truncate(clamp(channels[c] + 0.5f, Floats{}, splat(255))) << (8 * c);
  alignas(64) uint8_t bytes[4 * kLanes + 16];
  JV_UNROLL
  for (int i = 0; i < kLanes; i += 4) {
    const Bytes four = load<Bytes>(reinterpret_cast<const uint32_t*>(&words) + i);
    const Bytes packed = shuffle<lane::packed<kChannels>>(four, four, CountTo<16>::Type{});
    if (count >= kLanes + 16) store(to + i * kChannels, packed);
    else store(bytes + i * kChannels, packed);
  }
  if (count < kLanes + 16) __builtin_memcpy(to, bytes, lesser(count, kLanes) * kChannels);
}

JV_INLINE void write_picture(const Target& target, Colour colour, Floats coverage,
                             const BackdropRows& backdrop, Size index, int x, int count) {
  Floats channels[4];
  for (int c = 0; c < target.colours; ++c) {
    channels[c] = colour.part[c];
    if (target.with_alpha) channels[c] /= greater(coverage, splat(1e-6f));
    else if (target.backdrop) channels[c] += (1 - coverage) * backdrop.at(c, x);
  }
  channels[target.colours] = 255 * coverage;
  with_constant<1, 4>(target.colours + target.with_alpha, [&](auto n) {
    store_pixels<n.value>(channels, count, target.picture + index * n.value);
  });
}

// Draws `faces`, which must include every front face that touches `area`.
void draw_tile(const Scene& scene, const int32_t* faces, Size count, Tile area,
               const Target& target) {
  const Scratch<Floats[kTileSide][kSubsampleVectors]> memory(kTileSide);
  DepthTile tile = {memory, {}, {}};
  for (Size i = 0; i < count; ++i) {
    const int32_t* corner = scene.faces + 3 * Size(faces[i]);
    draw_triangle(scene.vertices[corner[0]], scene.vertices[corner[1]], scene.vertices[corner[2]],
                  scene.softness, area, tile);
  }
  BackdropRows backdrop;
  const int width = area.right - area.left, channels = target.colours + target.with_alpha;
  for (int y = 0; y < area.bottom - area.top; ++y) {
    const Size start = Size(area.top + y) * target.width + area.left;
    if (target.backdrop) backdrop.move_to(target, area, area.top + y);
    else if (target.picture && !target.maps && tile.left[y] == tile.right[y]) {
      __builtin_memset(target.picture + start * channels, 0, width * channels);
      continue;
    }
    for (int x = 0; x < width; x += kLanes) {
      Fragment front = {}, back = {};
      Colour colour = {};
      if (x >= tile.left[y] && x < tile.right[y]) resolve(tile.pixels[y] + x, scene, front, back);
      const Floats coverage = front.share + back.share;
      if (target.maps) {
        const Size plane = Size(target.height) * target.width;
        store_first(target.maps + start + x,
                    front.share > 0 ? front.depth : splat(__builtin_inff()), width - x);
        store_first(target.maps + plane + start + x, coverage, width - x);
        store_first(target.maps + 2 * plane + start + x, front.light, width - x);
      }
      if (!target.picture) continue;
      const Floats columns = to_floats(lane_numbers() + area.left + x), row = splat(area.top + y);
      for (const Fragment* fragment = &front; fragment;
           fragment = fragment == &front ? &back : nullptr)
        if (any(fragment->share > 0)) shade(scene, *fragment, columns, row, colour);
      write_picture(target, colour, coverage, backdrop, start + x, x, width - x);
    }
  }
}
