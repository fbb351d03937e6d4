// Displacement from jet phases: d minimises the sum over channels of
//
//   |T||F| (arg T - arg F - k.d)^2
//
// for a target T and a found jet F. Scales join from the coarsest, each unwrapping its phases
// towards the running k.d. A ridge, relative to the system's trace, keeps flat patches and
// straight edges finite.
#pragma once

struct Displacement {
  Floats x, y;
  Floats conditioning;  // twice the least eigenvalue over the trace: 0 if singular, 1 if isotropic
};

// `found` has yet to be turned by `turns`. If `already_close`, no phase needs unwrapping and one
// solve over all scales is enough.
Displacement solve(const Bank& bank, const JetBatch& target, const JetBatch& found,
                   const Floats* turns, float ridge, bool already_close) {
  Floats weight[kMaxChannels], phase[kMaxChannels];
  for (int j = 0; j < bank.channels; ++j) {
    const Complex product = target.channel[j] * conjugate(found.channel[j]);
    weight[j] = square_root(norm(product)), phase[j] = argument(product) - turns[j];
  }
  Displacement d = {};
  Floats xx{}, xy{}, yy{};
  for (int scale = 0, first = 0; scale < bank.scales; first = bank.scale_ends[scale++]) {
    const int end = bank.scale_ends[scale];
    for (int i = first; i < end; ++i) {
      const int j = bank.coarse_first[i];
      const Wave& k = bank.waves[j];
      const Floats wx = weight[j] * k.x;
      xx += wx * k.x, xy += wx * k.y, yy += weight[j] * k.y * k.y;
    }
    if (already_close && end < bank.channels) continue;
    Floats fx{}, fy{};
    for (int i = 0; i < end; ++i) {
      const int j = bank.coarse_first[i];
      const Wave& k = bank.waves[j];
      const Floats pull = weight[j] * wrap_turns(phase[j] - d.x * k.x - d.y * k.y);
      fx += pull * k.x, fy += pull * k.y;
    }
    const Floats trace = xx + yy, unit = trace > 1e-30f ? 1 / trace : Floats{};
    const Floats a = xx * unit + ridge, b = xy * unit, c = yy * unit + ridge;
    const Floats gain = unit / greater(a * c - b * b, splat(ridge));
    d.x += (c * fx - b * fy) * gain, d.y += (a * fy - b * fx) * gain;
    const Floats spread = square_root((a - c) * (a - c) + 4 * b * b);
    d.conditioning = greater(trace * unit - spread, Floats{});
  }
  return d;
}

void displace(const Bank& bank, const float* targets, const float* found, Size count, float ridge,
              float* shifts, float* conditioning) {
  JetBatch a, b;
  const Floats turns[kMaxChannels] = {};
  for (Size i = 0; i < count; i += kLanes) {
    const int n = int(lesser<Size>(kLanes, count - i));
    load_jets(bank.channels, targets + i * 2 * bank.channels, n, a);
    load_jets(bank.channels, found + i * 2 * bank.channels, n, b);
    const Displacement d = solve(bank, a, b, turns, ridge, false);
    store_first(shifts + 2 * i, shuffle<lane::zipped<0>>(d.x, d.y), 2 * n);
    store_first(shifts + 2 * i + kLanes, shuffle<lane::zipped<1>>(d.x, d.y), 2 * n - kLanes);
    store_first(conditioning + i, d.conditioning, n);
  }
}

// The cosine between two jets' magnitudes, for each of `count` pairs.
void compare_magnitudes(int channels, const float* a, const float* b, Size count, float* cosines) {
  const auto energies = [](const float* jet, int floats) __attribute__((always_inline)) {
    const Floats low = load_first(jet, floats), high = load_first(jet + kLanes, floats - kLanes);
    return norm(
        {shuffle<lane::every_second<0>>(low, high), shuffle<lane::every_second<1>>(low, high)});
  };
  for (Size i = 0; i < count; ++i, a += 2 * channels, b += 2 * channels) {
    Floats sums[4] = {};
    for (int f = 0; f < 2 * channels; f += 2 * kLanes) {
      const Floats first = energies(a + f, 2 * channels - f),
                   second = energies(b + f, 2 * channels - f);
      sums[0] += square_root(first) * square_root(second), sums[1] += first, sums[2] += second;
    }
    const Floats totals = sum_each<4>(sums);
    const float scale = __builtin_sqrtf(totals[1]) * __builtin_sqrtf(totals[2]);
    cosines[i] = scale > 0 ? totals[0] / scale : 0;
  }
}

// Moves out.points to where the targets match, sampling and solving `rounds` times. The jets are
// those of the last sampling, carried over the last step by a phase shift. They may be `targets`.
void match(const Bank& bank, const Grids* views, const int32_t* view_of, const float* targets,
           Size count, int rounds, float ridge, const Matches& out) {
  JetBatch target, found;
  Floats turns[kMaxChannels];
  for (Size i = 0; i < count; i += kLanes) {
    const int n = int(lesser<Size>(kLanes, count - i));
    const Grids* lane_views[kLanes];
    for (int j = 0; j < kLanes; ++j) lane_views[j] = views + view_of[i + lesser(j, n - 1)];
    double* points = out.points + 2 * i;
    load_jets(bank.channels, targets + i * 2 * bank.channels, n, target);
    Displacement d = {};
    for (int round = 0; round < rounds; ++round) {
      for (int j = 0; j < n; ++j) {
        points[2 * j] = clamp(points[2 * j], -1.0, double(views->width));
        points[2 * j + 1] = clamp(points[2 * j + 1], -1.0, double(views->height));
      }
      sample_batch(bank, lane_views, points, n, found, turns);
      for (Size j = i + kLanes; round == 0 && j < lesser(i + 2 * kLanes, count); ++j)
        prefetch_nodes(*bank.bands, views[view_of[j]], out.points + 2 * j);
      d = solve(bank, target, found, turns, ridge, round > 0);
      for (int j = 0; j < n; ++j) points[2 * j] += d.x[j], points[2 * j + 1] += d.y[j];
    }
    Floats inner{}, target_energy{}, found_energy{};
    for (int j = 0; j < bank.channels; ++j) {
      const Floats turn = turns[j] + d.x * bank.waves[j].x + d.y * bank.waves[j].y;
      const Complex t = target.channel[j], f = found.channel[j] = found.channel[j] * rotation(turn);
      inner += t.re * f.re + t.im * f.im, target_energy += norm(t), found_energy += norm(f);
    }
    const Floats strength = square_root(found_energy);
    const Floats scale = square_root(target_energy) * strength;
    store_jets(bank.channels, found, n, out.jets + i * 2 * bank.channels);
    store_first(out.agreement + i, scale > 1e-30f ? inner / scale : Floats{}, n);
    store_first(out.conditioning + i, d.conditioning, n);
    store_first(out.strength + i, strength, n);
  }
}
