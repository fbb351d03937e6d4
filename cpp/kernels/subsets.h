// Compares a subset T, the pixels u around a point where it started, with a frame I under a pose:
//
//   residual(u) = (I(position + linear u) - mean) / gain - T(u)
//
// Both are read through the cubic B-spline without its prefilter. That slight blur is the same at
// every sub-pixel offset, which leaves almost no bias. A subset of side n has n - 1 rows, and its
// last column has no weight.
#pragma once

JV_INLINE void b_spline(Floats t, Floats (&weights)[4]) {
  const Floats u = 1 - t;
  weights[0] = u * u * u * (1.0f / 6), weights[1] = 2.0f / 3 + t * t * (0.5f * t - 1);
  weights[3] = t * t * t * (1.0f / 6), weights[2] = 1 - weights[0] - weights[1] - weights[3];
}

JV_INLINE Floats offsets_from(int first) { return to_floats(lane_numbers() + first); }

// Calls f(index, x, y) for each vector of a subset; x and y are offsets from its centre.
template <class F> JV_INLINE void for_each_vector(int side, F f) {
  const int radius = side / 2 - 1;
  for (int left = 0; left < side; left += kLanes) {
    const Floats x = offsets_from(left - radius);
    float y = float(-radius);
    for (int i = left; i < side * (side - 1); i += side, ++y) f(i, x, y);
  }
}

// exp(-u^2 / (2 deviation^2)) for u = first, first + 1, ..., and 0 outside [low, high].
JV_INLINE void bell(float deviation, int first, int count, int low, int high, float* out) {
  for (int i = 0; i < count; i += kLanes) {
    const Floats u = offsets_from(first + i),
                 value = exponential(u * u * (-0.5f / (deviation * deviation)));
    store(out + i, ((u >= float(low)) & (u <= float(high))) ? value : Floats{});
  }
}

// `inside` holds the offsets from `centre` that lie in the frame.
void cut_subset(const float* centre, Size stride, Tile inside, int side, Subset& out) {
  const float deviation = side == kNearSide ? 4.6f : 11;  // of the weights, in pixels
  const int radius = side / 2 - 1;
  float across[kWideSide], down[kWideSide];
  bell(deviation, -radius, side, inside.left, lesser(inside.right - 1, radius), across);
  bell(deviation, -radius, side, inside.top, inside.bottom - 1, down);
  const float level = *centre;
  Floats total{}, xx{}, xy{}, yy{};
  for (int left = 0; left < side; left += kLanes) {
    const float* row = centre - (radius + 1) * stride + left - radius;
    Floats smooth[3], slope[3];
    const auto next_row = [&] {
      const Floats before = load(row - 1) - level, after = load(row + 1) - level;
      smooth[0] = smooth[1], smooth[1] = smooth[2], slope[0] = slope[1], slope[1] = slope[2];
      smooth[2] = (before + after + 4 * (load(row) - level)) * (1.0f / 6);
      slope[2] = (after - before) * 0.5f, row += stride;
    };
    smooth[1] = smooth[2] = slope[1] = slope[2] = Floats{};
    next_row(), next_row();
    for (int y = 0, i = left; y < side - 1; ++y, i += side) {
      next_row();
      const Floats dx = (slope[0] + slope[2] + 4 * slope[1]) * (1.0f / 6);
      const Floats dy = (smooth[2] - smooth[0]) * 0.5f, weight = load(across + left) * down[y];
      store(out.value + i, (smooth[0] + smooth[2] + 4 * smooth[1]) * (1.0f / 6));
      store(out.dx + i, dx), store(out.dy + i, dy), store(out.weight + i, weight);
      total += weight, xx += weight * dx * dx, xy += weight * dx * dy, yy += weight * dy * dy;
    }
  }
  out.side = side, out.total_weight = sum_lanes(total);
  const float unit = 1 / out.total_weight;
  out.xx = sum_lanes(xx) * unit, out.xy = sum_lanes(xy) * unit, out.yy = sum_lanes(yy) * unit;
}

// Under a pure shift, all pixels would share what error the B-spline has near Nyquist. These six
// taps are least-squares fits to its blur at whole pixels, delayed by t, for a spectrum that falls
// as 1/f.
JV_INLINE void delayed_blur(float t, float (&weights)[6]) {
  constexpr float kByPower[3][6] = {
      {0.01517618f, 0.00009891f, -0.07837127f, 0.00447442f, 0.07066616f, -0.01948028f},
      {-0.00894348f, -0.13039666f, 0.40825503f, -0.16405579f, -0.15659114f, 0.07590310f},
      {0.49376732f, -0.60930458f, -0.32988386f, 0.46979529f, 0.08592505f, -0.13030793f}};
  const float s = t - 0.5f, square = s * s;
  JV_UNROLL
  for (int k = 0; k < 3; ++k) {
    const float* c = kByPower[k];
    const float even = c[0] + square * (c[2] + square * c[4]);
    const float odd = s * (c[1] + square * (c[3] + square * c[5]));
    weights[k] = even + odd, weights[5 - k] = even - odd;
  }
}

template <int kSide>
JV_INLINE void sample_shifted(const float* centre, Size stride, float dx, float dy, float* out) {
  float across[6], down[6];
  delayed_blur(dx, across), delayed_blur(dy, down);
  const auto blend = [](const float (&w)[6], auto at) __attribute__((always_inline)) {
    return (at(0) * w[0] + at(1) * w[1] + at(2) * w[2]) +
           (at(3) * w[3] + at(4) * w[4] + at(5) * w[5]);
  };
  const float level = *centre;
  for (int left = 0; left < kSide; left += kLanes) {
    const float* row = centre - (kSide / 2 + 1) * (stride + 1) + left;
    Floats rows[kSide + 4];
    JV_UNROLL
    for (int y = 0; y < kSide + 4; ++y, row += stride)
      rows[y] = blend(across, [row](int k) { return load(row + k); }) - level;
    JV_UNROLL
    for (int y = 0; y < kSide - 1; ++y)
      store(out + y * kSide + left, blend(down, [&](int k) { return rows[y + k]; }));
  }
}

// The pose's position must lie within a pixel of the plane. With `keep_trust`, brightness and gain
// are matched under the trust that `out` holds; otherwise all pixels are trusted.
template <int kSide>
void compare_sized(const Subset& subset, const Plane& plane, const Pose pose, bool keep_trust,
                   bool exact, Comparison& out) {
  const int column = int(pose.x + 2) - 2, row = int(pose.y + 2) - 2;
  const float* centre = plane.origin + row * plane.stride + column;
  const float dx = float(pose.x - column), dy = float(pose.y - row), level = *centre;
  const float xx = pose.xx - 1, xy = pose.xy, yx = pose.yx, yy = pose.yy - 1;
  // Where no pixel strays further than this from a pure shift, the subset's slope does the rest.
  constexpr float kRoughReach = 0.7f, kExactReach = 0.2f;
  const float stray = (xx * xx + xy * xy + yx * yx + yy * yy) * (kSide * kSide / 4);
  const bool shifted = stray < (exact ? kExactReach * kExactReach : kRoughReach * kRoughReach);
  out.is_rough = shifted && stray >= kExactReach * kExactReach;
  if (shifted) sample_shifted<kSide>(centre, plane.stride, dx, dy, out.residual);
  const float left = float(-column), right = left + plane.width - 1;
  const float top = float(-row), bottom = top + plane.height - 1;
  Floats total{}, seen{}, seen_squares{}, own{}, own_squares{}, inside{};
  alignas(64) float expected[kSide * kSide];
  const float strain = shifted ? 1 : 0;
  const auto add = [&](int i, Floats u, float v, Floats value,
                       Floats weight) __attribute__((always_inline)) {
    const Floats trust = keep_trust ? lesser(load(out.trust + i), weight) : weight;
    const Floats t = load(subset.value + i) - strain * (load(subset.dx + i) * (u * xx + v * xy) +
                                                        load(subset.dy + i) * (u * yx + v * yy));
    store(expected + i, t);
    store(out.residual + i, value), store(out.weight + i, weight), store(out.trust + i, trust);
    total += trust, inside += weight, seen += trust * value, own += trust * t;
    seen_squares += trust * value * value, own_squares += trust * t * t;
  };
  const float radius = kSide / 2;
  if (shifted && lesser(lesser(-left, right), lesser(-top, bottom)) > radius)
    for_each_vector(kSide, [&](int i, Floats u, float v) __attribute__((always_inline)) {
      add(i, u, v, load(out.residual + i), load(subset.weight + i));
    });
  else
    for_each_vector(kSide, [&](int i, Floats u, float v) __attribute__((always_inline)) {
      const Floats x = u * pose.xx + (v * pose.xy + dx), y = u * pose.yx + (v * pose.yy + dy);
      const Floats x_in = clamp(x, splat(left), splat(right)),
                   y_in = clamp(y, splat(top), splat(bottom));
      const Floats value =
          shifted ? load(out.residual + i)
                  : sample_anywhere<b_spline>(centre, plane.stride, x_in, y_in) - level;
      add(i, u, v, value, ((x == x_in) & (y == y_in)) ? load(subset.weight + i) : Floats{});
    });
  const Floats moments[8] = {total, seen, own, seen_squares, own_squares, inside};
  const Floats summed = sum_each<4>(moments), more = sum_each<4>(moments + 4);
  const float unit = 1 / greater(summed[0], 1e-20f);
  const float seen_mean = summed[1] * unit, own_mean = summed[2] * unit;
  const float seen_variance = summed[3] * unit - seen_mean * seen_mean;
  out.variance = greater(more[0] * unit - own_mean * own_mean, 1e-30f);
  out.gain = __builtin_sqrtf(greater(seen_variance / out.variance, 0.0f));
  const float scale = 1 / clamp(out.gain, pose.gain / kMostGainChange, pose.gain * kMostGainChange);
  const float offset = seen_mean * scale - own_mean;
  Floats squares{}, pull_x{}, pull_y{};
  for (int i = 0; i < kSide * (kSide - 1); i += kLanes) {
    const Floats residual = load(out.residual + i) * scale - offset - load(expected + i);
    const Floats trusted = residual * load(out.trust + i);
    store(out.residual + i, residual), squares += trusted * residual;
    pull_x += trusted * load(subset.dx + i), pull_y += trusted * load(subset.dy + i);
  }
  out.mean_square = sum_lanes(squares) * unit, out.inside = more[1] / subset.total_weight;
  out.pull_x = sum_lanes(pull_x) * unit, out.pull_y = sum_lanes(pull_y) * unit;
}

void compare_subset(const Subset& subset, const Plane& plane, Pose pose, bool keep_trust,
                    bool exact, Comparison& out) {
  if (subset.side == kNearSide)
    compare_sized<kNearSide>(subset, plane, pose, keep_trust, exact, out);
  else compare_sized<kWideSide>(subset, plane, pose, keep_trust, exact, out);
}

// Geman and McClure's weights, of the mean square residual over 3 x 3 pixels: what moves otherwise
// comes in patches, and noise does not.
void withdraw_trust(const Subset& subset, float squared_width, Comparison& out) {
  const int side = subset.side, count = side * (side - 1);
  alignas(64) float padded[kSubsetFloats];
  float* const columns = padded + kLanes;
  store(padded, Floats{}), store(columns + count, Floats{});
  for (int i = 0; i < count; i += kLanes) {
    const Floats above = load(out.residual + (i < side ? i : i - side)),
                 own = load(out.residual + i);
    const Floats below = load(out.residual + (i + side < count ? i + side : i));
    store(columns + i, above * above + own * own + below * below);
  }
  for (int i = 0; i < count; i += kLanes) {
    const Floats sum = load(columns + i - 1) + load(columns + i) + load(columns + i + 1);
    const Floats root = 9 * squared_width / (9 * squared_width + sum);
    store(out.trust + i, load(out.weight + i) * root * root);
  }
}

// Under the comparison's trust; see NormalSums.
template <int kSide> void sum_sized(const Subset& subset, const Comparison& seen, NormalSums& out) {
  constexpr int kCount = sizeof(NormalSums) / sizeof(float);
  Floats sums[kCount] = {};
  constexpr int radius = kSide / 2 - 1;
  JV_UNROLL
  for (int left = 0; left < kSide; left += kLanes) {
    Floats products[3][3] = {}, slopes[4][2] = {}, plain[2] = {};  // by powers of y
    float y = float(-radius);
    for (int i = left; i < kSide * (kSide - 1); i += kSide, ++y) {
      const Floats w = load(seen.trust + i), r = load(seen.residual + i);
      const Floats gx = load(subset.dx + i), gy = load(subset.dy + i), wx = w * gx, wy = w * gy;
      const Floats second[] = {wx * gx, wx * gy, wy * gy}, first[] = {wx, wy, wx * r, wy * r};
      JV_UNROLL
      for (int k = 0; k < 3; ++k)
        products[k][0] += second[k], products[k][1] += second[k] * y,
            products[k][2] += second[k] * (y * y);
      JV_UNROLL
      for (int k = 0; k < 4; ++k) slopes[k][0] += first[k], slopes[k][1] += first[k] * y;
      plain[0] += w, plain[1] += w * r;
    }
    const Floats x = offsets_from(left - radius);
    Floats* to = sums;
    JV_UNROLL
    for (const auto& p : products) {
      *to++ += p[0], *to++ += p[0] * x, *to++ += p[1];
      *to++ += p[0] * x * x, *to++ += p[1] * x, *to++ += p[2];
    }
    JV_UNROLL
    for (const auto& s : slopes) *to++ += s[0], *to++ += s[0] * x, *to++ += s[1];
    to[0] += plain[0], to[1] += plain[1];
  }
  JV_UNROLL
  for (int first = 0; first < kCount; first += kLanes) {
    store((float*)&out + first, sum_each<kLanes>(sums + first));
  }
}

void sum_normal_equations(const Subset& subset, const Comparison& seen, NormalSums& out) {
  if (subset.side == kNearSide) sum_sized<kNearSide>(subset, seen, out);
  else sum_sized<kWideSide>(subset, seen, out);
}

// Pixels of another brightness than the point's are likelier to belong to something else.
Residues measure_residues(const Subset& subset, const Comparison& seen) {
  const int side = subset.side, radius = side / 2 - 1, count = side * (side - 1);
  float near[kWideSide];
  constexpr float kCoreDeviation = 1.7f;  // pixels
  bell(kCoreDeviation, -radius, side, -radius, radius, near);
  const float centre = subset.value[radius * side + radius], unlike = 0.5f / seen.variance;
  Floats core{}, core_residual{}, core_slope{}, all{}, all_residual{}, inner{}, rough{};
  for (int y = 0, i = 0; y < side - 1; ++y)
    for (int x = 0; x < side; x += kLanes, i += kLanes) {
      const Floats w = load(seen.weight + i), r = load(seen.residual + i);
      const Floats gx = load(subset.dx + i), gy = load(subset.dy + i);
      const Floats contrast = load(subset.value + i) - centre;
      const Floats apart = 1 + contrast * contrast * unlike;
      const Floats c = w * load(near + x) * near[y] / (apart * apart);
      core += c, core_residual += c * r * r, core_slope += c * (gx * gx + gy * gy);
      all += w, all_residual += w * r * r;
      if (i < side || i + side >= count) continue;
      const Floats bend = 2 * r - load(seen.residual + i - side) - load(seen.residual + i + side);
      const Floats trust = load(seen.trust + i);
      inner += trust, rough += trust * bend * bend;
    }
  // The share of white noise that its second difference has, after the B-spline.
  constexpr float kRoughness = 2.4f;
  const float unit = 1 / greater(sum_lanes(core), 1e-20f);
  return {sum_lanes(core_residual) * unit,
          sum_lanes(all_residual) / greater(sum_lanes(all), 1e-20f), sum_lanes(core_slope) * unit,
          sum_lanes(rough) / greater(kRoughness * sum_lanes(inner), 1e-20f)};
}
