// Reads a plane of floats at a different place in each lane, through a cubic filter.
#pragma once

// Four floats from each of the places first, first + 4, ... of `index`.
JV_INLINE Floats load_quads(const float* base, const int32_t* index) {
  using Quad = float __attribute__((vector_size(16)));
  const auto quad = [&](int i) { return load<Quad>(base + index[4 * i]); };
#if defined(__AVX512F__)
  Floats v = _mm512_maskz_broadcast_f32x4(0xffff, quad(0));
  v = _mm512_mask_broadcast_f32x4(v, 0x00f0, quad(1));
  v = _mm512_mask_broadcast_f32x4(v, 0x0f00, quad(2));
  return _mm512_mask_broadcast_f32x4(v, 0xf000, quad(3));
#elif defined(__AVX2__)
  return _mm256_set_m128(quad(1), quad(0));
#else
  return quad(0);
#endif
}

template <int Lane> constexpr int lane_of_four(int i) { return (i & ~3) + Lane; }

// At offsets from `centre`, which must stay within the plane's margin.
template <void (*kCubic)(Floats, Floats (&)[4])>
JV_INLINE Floats sample_anywhere(const float* centre, Size stride, Floats x, Floats y) {
  const Floats column = nearest(x - 0.5f), row = nearest(y - 0.5f);
  Floats across[4], down[4], taps[4];
  kCubic(x - column, across), kCubic(y - row, down);
  alignas(64) int32_t index[kLanes];
  store(index, (truncate(row) - 1) * int32_t(stride) + truncate(column) - 1);
  __asm__("" : "+m"(index));  // loading the indices beats extracting them from a register
  const auto blend_rows = [&](auto lane) __attribute__((always_inline)) {
    Floats sum{};
    JV_UNROLL
    for (int r = 0; r < 4; ++r)
      sum += load_quads(centre + r * stride, index + lane.value) *
             shuffle<lane_of_four<lane.value>>(down[r], down[r]);
    taps[lane.value] = sum;
  };
  blend_rows(Constant<0>{}), blend_rows(Constant<1>{});
  blend_rows(Constant<2>{}), blend_rows(Constant<3>{});
  transpose_fours(taps);
  return taps[0] * across[0] + taps[1] * across[1] + taps[2] * across[2] + taps[3] * across[3];
}

// out(u) = plane(pose.position + pose.linear u). The plane's edges are continued.
void resample_plane(const Plane& plane, const Pose& pose, int height, int width, float* out) {
  const Floats steps = to_floats(lane_numbers());
  for (Size y = 0; y < height; ++y)
    for (int x = 0; x < width; x += kLanes) {
      // Offsets from a pixel nearby keep float32 exact in a large plane.
      const double left = pose.x + double(pose.xx) * x + double(pose.xy) * y;
      const double top = pose.y + double(pose.yx) * x + double(pose.yy) * y;
      const int column = int(clamp(left, 0.0, plane.width - 1.0));
      const int row = int(clamp(top, 0.0, plane.height - 1.0));
      const Floats across = clamp(float(left - column) + steps * pose.xx, splat(-column),
                                  splat(plane.width - 1 - column));
      const Floats down =
          clamp(float(top - row) + steps * pose.yx, splat(-row), splat(plane.height - 1 - row));
      const float* centre = plane.origin + row * plane.stride + column;
      store_first(out + y * width + x,
                  sample_anywhere<catmull_rom>(centre, plane.stride, across, down), width - x);
    }
}
