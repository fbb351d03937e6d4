// The per-pixel part of segmentation: how a pixel compares with the backdrop behind it.
#pragma once

struct PixelRun {  // up to kLanes pixels of one row
  const Layers& layers;
  int x, y;
  int count() const { return layers.width - x; }
  Size index(int colour = 0) const { return (Size(colour) * layers.height + y) * layers.width + x; }
  Floats colour(int c) const { return load_first(layers.data + index(c), count()); }
  Floats behind(const Backdrop& backdrop, int c) const {
    if (backdrop.plate) return load_first(backdrop.plate + index(c), count());
    const Floats u = to_floats(lane_numbers() + x) * (2.0f / layers.width) - 1;
    const float v = y * (2.0f / layers.height) - 1, *s = backdrop.surface[c];
    return (s[2] * u + (s[1] + s[4] * v)) * u + (s[0] + (s[3] + s[5] * v) * v);
  }
};

// Writes the largest difference over the colours, and returns the largest of all pixels.
float measure_distance(const Layers& layers, const Backdrop& backdrop, float* distance) {
  Floats contrast{};
  for (int y = 0; y < layers.height; ++y) {
    for (int x = 0; x < layers.width; x += kLanes) {
      const PixelRun run = {layers, x, y};
      Floats d{};
      for (int c = 0; c < layers.count - 1; ++c)
        d = greater(d, absolute(run.colour(c) - run.behind(backdrop, c)));
      store_first(distance + run.index(), d, run.count());
      contrast = ((lane_numbers() < run.count()) & (d > contrast)) ? d : contrast;
    }
  }
  float most = 0;
  for (int i = 0; i < kLanes; ++i) most = greater(most, contrast[i]);
  return most;
}

// The backdrop's hue, and more of it than the backdrop casts on an object.
JV_INLINE Ints has_key_colour(const PixelRun& run, const Backdrop& backdrop) {
  const Floats r = run.colour(0), g = run.colour(1), b = run.colour(2), mean = (r + g + b) / 3;
  const Floats along = r * backdrop.key[0] + g * backdrop.key[1] + b * backdrop.key[2];
  const Floats across = r * r + g * g + b * b - 3 * mean * mean - along * along;
  const Floats own = backdrop.saturation * mean;  // the chroma of the backdrop at this brightness
  const Ints lit = (along > 0.5f * backdrop.chroma) & (along > 0.4f * own);
  const Ints shadowed = (along > 0.3f * backdrop.chroma) & (along > 0.9f * own);
  return (lit | shadowed) & (across < 0.2f * along * along);
}

// A dark part that has a colour of its own is not merely darker.
JV_INLINE Ints is_darker_backdrop(const PixelRun& run, const Backdrop& backdrop) {
  Floats most = run.colour(0) - run.behind(backdrop, 0), least = most;
  for (int c = 1; c < run.layers.count - 1; ++c) {
    const Floats rise = run.colour(c) - run.behind(backdrop, c);
    most = greater(most, rise), least = lesser(least, rise);
  }
  return (most <= backdrop.tolerance) & (most - least <= 1.3f * backdrop.tolerance);
}

// The largest second difference of the distance, `step` pixels to either side. Edges have a large
// one; soft shadows, although their slope can be steep, do not.
JV_INLINE Floats curvature_at(const PixelRun& run, const float* distance, int step) {
  const Size width = run.layers.width, i = run.index();
  if (run.y <= step || run.y + step + 2 >= run.layers.height || width < kLanes) return Floats{};
  const auto second_difference = [&](Size along, Size aside) {
    Floats sum{};  // over three lines, against noise
    for (const float* at = distance + i - aside; at <= distance + i + aside; at += aside)
      sum += load(at - along) + load(at + along) - 2 * load(at);
    return absolute(sum) / 3;
  };
  const Ints x = lane_numbers() + run.x;
  const Floats most = greater(second_difference(step, width), second_difference(step * width, 1));
  return ((x >= step) & (x < run.layers.width - step)) ? most : Floats{};
}

JV_INLINE Ints is_smooth(const PixelRun& run, const Backdrop& backdrop, const float* distance) {
  return (curvature_at(run, distance, 1) < backdrop.curvature) &
         (curvature_at(run, distance, 2) < 2.5f * backdrop.curvature);
}

// The backdrop's colour, somewhat darker or lighter.
JV_INLINE Ints is_shade(const PixelRun& run, const Backdrop& backdrop) {
  Floats seen[3], behind[3], product{}, energy{}, off_colour{};
  const int colours = run.layers.count - 1;
  for (int c = 0; c < colours; ++c) {
    seen[c] = run.colour(c), behind[c] = run.behind(backdrop, c);
    product += seen[c] * behind[c], energy += behind[c] * behind[c];
  }
  const Floats light = product / energy;
  for (int c = 0; c < colours; ++c)
    off_colour = greater(off_colour, absolute(seen[c] - light * behind[c]));
  return (light > 0.35f) & (light < 1.25f) & (off_colour < backdrop.tolerance);
}

// `verdicts` needs room for kBandFloats more than the pixels.
void judge_pixels(const Layers& layers, const Backdrop& backdrop, const float* distance,
                  uint8_t* verdicts) {
  using Verdicts = uint8_t __attribute__((vector_size(kLanes)));
  for (int y = 0; y < layers.height; ++y) {
    for (int x = 0; x < layers.width; x += kLanes) {
      const PixelRun run = {layers, x, y};
      const Floats apart = load_first(distance + run.index(), run.count());
      Ints matches = apart <= backdrop.tolerance;
      if (backdrop.dark) matches = is_darker_backdrop(run, backdrop);
      if (backdrop.saturation > 0) matches |= has_key_colour(run, backdrop);
      Ints verdict{};
      if (backdrop.curvature > 0) {
        // An unevenly lit backdrop needs a wide tolerance, which must not hide a pale part's edges.
        const Ints smooth = is_smooth(run, backdrop, distance);
        verdict = smooth & is_shade(run, backdrop) & int(kShade);
        matches &= smooth | (apart <= backdrop.exact);
      }
      verdict = matches ? Ints{} + int(kBackdrop) : verdict;
      store(verdicts + run.index(), __builtin_convertvector(verdict, Verdicts));
    }
  }
}
