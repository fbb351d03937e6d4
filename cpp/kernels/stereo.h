// One unknown per pixel: its depth, among evenly spaced labels, or that it stands still. The cost
// of a label is how much the pixel differs from its places in pairs of other views. Hirschmueller's
// semi-global matching then adds, along eight paths, the cost of changing label between neighbours.
#pragma once

using Costs = int16_t __attribute__((vector_size(4 * kLanes)));
using HalfCosts = int16_t __attribute__((vector_size(2 * kLanes)));
constexpr int kCostLanes = 2 * kLanes;
constexpr int16_t kImpossible = 1500;  // eight paths of this and a jump still fit 16 bits

JV_INLINE Floats mismatch(const Source& other, float x, float y, Floats depth, uint32_t own,
                          float worst) {
  const auto row = [&](int r) {
    const float* m = other.from_screen[r];
    return depth * m[2] + (x * m[0] + y * m[1] + m[3]);
  };
  const Floats nearness = 1 / greater(row(3), splat(1e-3f));
  Texel texel;
  look_up(other.texture, row(0) * nearness, row(1) * nearness, texel);
  Floats sum{};
  JV_UNROLL
  for (int p = 0; p < 4; ++p) sum += absolute(texel[p] - float(own >> (8 * p) & 255));
  return lesser(sum, splat(worst));
}

void measure_costs(const Stereo& stereo, int x, int y, int16_t* costs) {
  const Size pixel = Size(y) * stereo.own.width + x;
  const StereoCosts& rules = stereo.costs;
  const float proposed = stereo.proposed[pixel], still = stereo.still[pixel];
  for (int first = 0; first < stereo.labels; first += kLanes) {
    const Floats label = to_floats(lane_numbers() + first);
    const Floats depth = stereo.nearest + label * stereo.step;
    Floats sum{};
    for (int v = 0; v < stereo.count && still >= 0; v += 2) {
      const uint32_t own = stereo.own.texels[pixel];
      const Floats a = mismatch(stereo.others[v], x, y, depth, own, rules.worst);
      const Floats b = mismatch(stereo.others[v + 1], x, y, depth, own, rules.worst);
      // What is hidden from one side is usually seen from the other.
      sum += (1.4f * lesser(a, b) + 0.6f * greater(a, b)) / float(stereo.count);
    }
    if (proposed < kNothing) {
      const Floats behind = (depth - proposed) / stereo.step;
      sum += rules.leaving * lesser(absolute(behind), splat(3)) +
             rules.in_front * clamp(-behind - 1.5f, Floats{}, splat(3));
    }
    const Ints whole = truncate(clamp(sum * kCostUnit + 0.5f, Floats{}, splat(kImpossible)));
    store(costs + first, __builtin_convertvector(whole, HalfCosts));
  }
  costs[stereo.labels - 2] = kImpossible;  // so that only a jump leads to standing still
  costs[stereo.labels - 1] = int16_t(clamp(still * kCostUnit, 0.0f, float(kImpossible)));
}

template <int Block = kCostLanes / 2> JV_INLINE int16_t least_lane(Costs v) {
  if constexpr (Block == 0) return v[0];
  else
    return least_lane<Block / 2>(
        lesser(v, shuffle<lane::flipped<Block>>(v, v, CountTo<kCostLanes>::Type{})));
}

// One pixel further along a path. `before` and `path` have a guard on either side of their labels,
// and their least value has been taken off.
JV_INLINE void extend_path(const int16_t* costs, const int16_t* before, int labels, int16_t slope,
                           int16_t jump, int16_t* path, int16_t* sums) {
  Costs least = Costs{} + int16_t(INT16_MAX);
  for (int l = 0; l < labels; l += kCostLanes) {
    const Costs beside = lesser(load<Costs>(before + l - 1), load<Costs>(before + l + 1)) + slope;
    const Costs total =
        load<Costs>(costs + l) + lesser(lesser(load<Costs>(before + l), Costs{} + jump), beside);
    store(path + l, total), store(sums + l, load<Costs>(sums + l) + total);
    least = lesser(least, total);
  }
  const int16_t floor = least_lane(least);
  for (int l = 0; l < labels; l += kCostLanes) store(path + l, load<Costs>(path + l) - floor);
}

// The four paths that come from the row before and from the left; from the other end if `sign` < 0.
void aggregate(const Stereo& stereo, const int16_t* costs, int sign, int16_t* sums) {
  const int height = stereo.own.height, width = stereo.own.width, labels = stereo.labels;
  const Size stride = labels + kCostLanes, row_size = (width + 2) * stride;
  const Scratch<int16_t> memory(8 * row_size + kCostLanes);
  for (Size i = 0; i < 8 * row_size + kCostLanes; ++i)
    memory[i] = i % stride < kCostLanes ? kImpossible : 0;
  const auto path = [&](int direction, int y, int x) {
    return memory + (2 * direction + (y & 1)) * row_size + (x + 1) * stride + kCostLanes;
  };
  const auto brightness = [&](int x, int y) {
    const Size pixel = Size(clamp(y, 0, height - 1)) * width + clamp(x, 0, width - 1);
    return float(stereo.own.texels[pixel] >> 8 & 255);
  };
  const StereoCosts& rules = stereo.costs;
  for (int y = sign > 0 ? 0 : height - 1; y >= 0 && y < height; y += sign) {
    for (int x = sign > 0 ? 0 : width - 1; x >= 0 && x < width; x += sign) {
      const Size first = (Size(y) * width + x) * labels;
      JV_UNROLL
      for (int direction = 0; direction < 4; ++direction) {
        const int u = x + (direction < 3 ? direction - 1 : -sign), v = y - (direction < 3) * sign;
        // Depth jumps where brightness does.
        const float contrast = __builtin_fabsf(brightness(x, y) - brightness(u, v));
        const float jump = greater(rules.jump / (1 + contrast / rules.edge), 2 * rules.slope);
        extend_path(costs + first, path(direction, v, u), labels, int16_t(rules.slope * kCostUnit),
                    int16_t(jump * kCostUnit), path(direction, y, x), sums + first);
      }
    }
  }
}

// The label with the least sum, to a fraction by a V through its neighbours.
JV_INLINE float best_label(const int16_t* sums, int labels) {
  Costs least = load<Costs>(sums);
  for (int l = kCostLanes; l < labels; l += kCostLanes)
    least = lesser(least, load<Costs>(sums + l));
  const int16_t lowest = least_lane(least);
  int label = labels - 1;
  while (sums[label] != lowest) --label;
  if (label == 0 || label >= labels - 3) return label;
  const float before = sums[label - 1], after = sums[label + 1];
  return label + (before - after) / (2 * greater(greater(before, after) - lowest, 1.0f));
}

void match_depths(const Stereo& stereo, float* depths) {
  const int width = stereo.own.width, labels = stereo.labels;
  const Size area = Size(stereo.own.height) * width;
  const Scratch<int16_t> costs(area * labels), sums(area * labels);
  __builtin_memset(sums, 0, area * labels * sizeof(int16_t));
  for (Size i = 0; i < area; ++i)
    measure_costs(stereo, int(i % width), int(i / width), costs + i * labels);
  aggregate(stereo, costs, 1, sums), aggregate(stereo, costs, -1, sums);
  for (Size i = 0; i < area; ++i) {
    const float label = best_label(sums + i * labels, labels);
    depths[i] = label > labels - 3 ? __builtin_inff() : stereo.nearest + label * stereo.step;
  }
}
