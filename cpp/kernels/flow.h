// Corrects a proposed flow at one scale. The correction c minimises, as in Brox and others,
//
//   sum over pixels of  robust(|other(x + proposed + c) - own(x)|) + stiffness |grad c|
//
// Each warp linearises the first term and freezes both terms' weights; red-black over-relaxation
// then solves for c. Smoothing the correction alone keeps the proposal's edges.
#pragma once

class FlowPlanes {  // with a rim of zeros, wide enough for whole vectors
 public:
  enum { kOwn, kWarped = 4, kU = 8, kV, kXX, kXY, kYY, kPullX, kPullY, kRight, kDown, kCount };
  const int height, width, stride;

  FlowPlanes(int height, int width)
      : height(height),
        width(width),
        stride(round_up(width, kLanes) + kLanes),
        size_(Size(height + 3) * stride),
        memory_(kCount * size_) {
    __builtin_memset(memory_, 0, kCount * size_ * sizeof(float));
  }
  JV_INLINE float* at(int plane, int y, int x) const {
    return memory_ + plane * size_ + Size(y + 1) * stride + x + kLanes;
  }
  JV_INLINE Floats get(int plane, int y, int x) const { return load(at(plane, y, x)); }
  template <class F> JV_INLINE void for_each(F&& f) const {
    for (int y = 0; y < height; ++y)
      for (int x = 0; x < width; x += kLanes) f(y, x, lane_numbers() + x);
  }

 private:
  const Size size_;
  const Scratch<float> memory_;
};

void linearise(const FlowPlanes& p, float stiffness) {
  constexpr float kNoise = 1.5f, kOccluded = 25, kFlat = 0.03f;  // levels, levels, pixels per pixel
  using P = FlowPlanes;
  p.for_each([&](int y, int x, Ints columns) {
    Floats xx{}, xy{}, yy{}, xt{}, yt{}, tt{};
    for (int c = 0; c < 4; ++c) {
      const auto both = [&](int v, int u) {
        return p.get(P::kOwn + c, v, u) + p.get(P::kWarped + c, v, u);
      };
      const Floats dx = (both(y, x + 1) - both(y, x - 1)) / 4,
                   dy = (both(y + 1, x) - both(y - 1, x)) / 4,
                   dt = p.get(P::kWarped + c, y, x) - p.get(P::kOwn + c, y, x);
      xx += dx * dx, xy += dx * dy, yy += dy * dy, xt += dx * dt, yt += dy * dt, tt += dt * dt;
    }
    const bool inner_row = y > 0 && y < p.height - 1;
    const Floats robust = 1 / (square_root(tt + kNoise * kNoise + 0.25f * (xx + yy)) *
                               (1 + tt / (kOccluded * kOccluded + xx + yy)));
    const Ints is_inner = (columns > 0) & (columns < (inner_row ? p.width - 1 : 0));
    const Floats weight = is_inner ? robust : Floats{};
    const Floats u = p.get(P::kU, y, x), v = p.get(P::kV, y, x);
    store(p.at(P::kXX, y, x), weight * xx), store(p.at(P::kXY, y, x), weight * xy);
    store(p.at(P::kYY, y, x), weight * yy);
    store(p.at(P::kPullX, y, x), weight * (xx * u + xy * v - xt));
    store(p.at(P::kPullY, y, x), weight * (xy * u + yy * v - yt));
    const auto bond = [&](int row, int column, Ints exists) {
      const Floats du = p.get(P::kU, row, column) - u, dv = p.get(P::kV, row, column) - v;
      return exists ? stiffness / square_root(du * du + dv * dv + kFlat * kFlat) : Floats{};
    };
    store(p.at(P::kRight, y, x), bond(y, x + 1, columns < p.width - 1));
    store(p.at(P::kDown, y, x), bond(y + 1, x, columns < (y < p.height - 1 ? p.width : 0)));
  });
}

void relax(const FlowPlanes& p, int colour) {
  constexpr float kOverRelaxation = 1.7f;
  using P = FlowPlanes;
  p.for_each([&](int y, int x, Ints columns) {
    const Floats left = p.get(P::kRight, y, x - 1), right = p.get(P::kRight, y, x);
    const Floats up = p.get(P::kDown, y - 1, x), down = p.get(P::kDown, y, x);
    const auto pull = [&](int plane, int own) {
      return p.get(own, y, x) + left * p.get(plane, y, x - 1) + right * p.get(plane, y, x + 1) +
             up * p.get(plane, y - 1, x) + down * p.get(plane, y + 1, x);
    };
    const Floats bonds = left + right + up + down + 1e-3f, b = p.get(P::kXY, y, x);
    const Floats a = p.get(P::kXX, y, x) + bonds, c = p.get(P::kYY, y, x) + bonds;
    const Floats fx = pull(P::kU, P::kPullX), fy = pull(P::kV, P::kPullY);
    const Floats gain = 1 / (a * c - b * b), u = p.get(P::kU, y, x), v = p.get(P::kV, y, x);
    const Ints turn = ((columns + y + colour) & 1) == 0;
    store(p.at(P::kU, y, x), turn ? u + kOverRelaxation * ((c * fx - b * fy) * gain - u) : u);
    store(p.at(P::kV, y, x), turn ? v + kOverRelaxation * ((a * fy - b * fx) * gain - v) : v);
  });
}

// `places` is where the proposal puts each pixel in `other`; it and `correction` are [2][y][x].
// `mismatch`, [y][x], takes the summed difference that is left.
void correct_flow(const Texture& own, const Texture& other, const float* places, float stiffness,
                  int warps, float* correction, float* mismatch) {
  constexpr int kSweeps = 6;
  using P = FlowPlanes;
  const P p(own.height, own.width);
  const Size area = Size(own.height) * own.width;
  const auto given = [&](const void* plane, int y, int x) {
    return load_first(static_cast<const float*>(plane) + Size(y) * p.width + x, p.width - x);
  };
  p.for_each([&](int y, int x, Ints) {
    for (int c = 0; c < 4; ++c)
      store(p.at(P::kOwn + c, y, x), level((Ints)given(own.texels, y, x), c));
    for (int c = 0; c < 2; ++c) store(p.at(P::kU + c, y, x), given(correction + c * area, y, x));
  });
  for (int warp = 0;; ++warp) {
    p.for_each([&](int y, int x, Ints) {
      Texel texel;
      look_up(other, given(places, y, x) + p.get(P::kU, y, x),
              given(places + area, y, x) + p.get(P::kV, y, x), texel);
      for (int c = 0; c < 4; ++c) store(p.at(P::kWarped + c, y, x), texel[c]);
    });
    if (warp >= warps) break;
    linearise(p, stiffness);
    for (int sweep = 0; sweep < 2 * kSweeps; ++sweep) relax(p, sweep);
  }
  p.for_each([&](int y, int x, Ints) {
    const Size first = Size(y) * p.width + x;
    Floats sum{};
    for (int c = 0; c < 4; ++c)
      sum += absolute(p.get(P::kWarped + c, y, x) - p.get(P::kOwn + c, y, x));
    store_first(mismatch + first, sum, p.width - x);
    for (int c = 0; c < 2; ++c)
      store_first(correction + c * area + first, p.get(P::kU + c, y, x), p.width - x);
  });
}
