// The backdrop is what can be reached from the border through pixels that match it or its shade.
// What that encloses is object, which keeps dark parts inside an object on black.
#include "picture/segmentation.h"

#include <algorithm>
#include <cmath>

#include "picture/backdrop_fit.h"
#include "picture/enlarging.h"
#include "picture/regions.h"
#include "runtime/dispatch.h"
#include "runtime/memory.h"

namespace jv {
namespace {

// Shares of the contrast between object and backdrop.
constexpr float kLeastTolerance = 0.035f, kMostTolerance = 0.25f, kDark = 0.25f, kDim = 0.11f;
// Shade is told from edges on an object of one or two times this many pixels; finer, it is too
// noisy.
constexpr int kShadeExtent = 130;
constexpr float kLeastSaturation = 0.25f;
constexpr float kSmallestHole = 0.0005f, kSmallestPart = 0.02f;  // of the picture; of the object

struct Mask {
  uint8_t* object;
  int height, width;
  Size area() const { return Size(height) * width; }
  Size start(const Run& run) const { return Size(run.y) * width + run.left; }
  void set(const Run& run, uint8_t value) const {
    std::fill_n(object + start(run), run.right - run.left, value);
  }
  bool on_border(const Run& run) const {
    return run.y == 0 || run.y == height - 1 || run.left == 0 || run.right == width;
  }
};

// On a dark backdrop, dim cloth or a turntable shows along the border and sets the tolerance.
float dim_level(Misses misses, float contrast) {
  for (float& miss : misses) miss *= miss < kDim * contrast;
  return quantile(misses, 0.98);
}

// The largest of three colours' deviations is typically this much above one's.
float as_for_three_colours(const Layers& layers) { return layers.count == 2 ? 1.8f : 1; }

void choose_rules(Backdrop& backdrop, const Layers& layers, const Misses& misses, float noise,
                  float contrast) {
  const int colours = layers.count - 1;
  backdrop.tolerance =
      std::clamp(4.5f * noise, kLeastTolerance * contrast, kMostTolerance * contrast);
  if (backdrop.plate) return;
  float colour[3], mean = 0, chroma = 0;
  for (int c = 0; c < colours; ++c) {
    const float* s = backdrop.surface[c];
    colour[c] = s[0] + (s[2] + s[5]) * 2 / 3;  // the mean along the border, where it is known
    mean += colour[c] / colours;
  }
  for (int c = 0; c < colours; ++c) chroma += (colour[c] - mean) * (colour[c] - mean);
  chroma = std::sqrt(chroma);
  if (chroma > kLeastSaturation * mean && chroma > kDim * contrast) {
    backdrop.chroma = chroma, backdrop.saturation = chroma / mean;
    for (int c = 0; c < colours; ++c) backdrop.key[c] = (colour[c] - mean) / chroma;
    backdrop.tolerance = std::min(backdrop.tolerance, 0.25f * chroma);
  } else if (mean < kDark * contrast) {
    backdrop.dark = true;
    backdrop.tolerance =
        std::max(backdrop.tolerance, std::min(2 * dim_level(misses, contrast), kDim * contrast));
  } else {
    const float grain = std::min(measure_grain(layers) * as_for_three_colours(layers), noise);
    backdrop.curvature = std::max(0.02f * contrast, 5 * grain);
    backdrop.exact = std::max(4.5f * grain, kLeastTolerance * contrast);
  }
}

void fill_enclosed(const Mask& mask, const uint8_t* verdicts, bool every_hole) {
  const std::vector<Run> runs = find_regions(mask.object, mask.height, mask.width, 0, false);
  std::vector<Size> matching(runs.size()), area(runs.size());
  std::vector<bool> outside(runs.size());
  for (const Run& run : runs) {
    if (mask.on_border(run)) outside[run.region] = true;
    if (every_hole) continue;
    const uint8_t* from = verdicts + mask.start(run);
    matching[run.region] += std::count(from, from + run.right - run.left, kBackdrop);
    area[run.region] += run.right - run.left;
  }
  for (const Run& run : runs) {
    const Size matched = matching[run.region];
    const bool hole = matched > kSmallestHole * mask.area() && 5 * matched > 2 * area[run.region];
    if (!outside[run.region] && !hole) mask.set(run, 1);
  }
}

// Seals gaps in a faint outline, through which the backdrop would flood a pale part.
void thicken(const Mask& mask) {
  const std::vector<uint8_t> before(mask.object, mask.object + mask.area());
  const Size width = mask.width;
  for (Size row = width; row + width < mask.area(); row += width)
    for (Size i = row + 1; i < row + width - 1; ++i)
      mask.object[i] =
          before[i] | before[i - 1] | before[i + 1] | before[i - width] | before[i + width];
}

// Takes back what thickening covered, and the shade that was not smooth only because an edge is
// near.
void regrow_backdrop(const Mask& mask, const uint8_t* verdicts, const float* distance,
                     float tolerance, int rounds) {
  const Size width = mask.width;
  std::vector<Size> front, next;
  for (Size i = width; i + width < mask.area(); ++i) {
    const uint8_t* at = mask.object + i;
    if (!*at && (at[-1] | at[1] | at[-width] | at[width])) front.push_back(i);
  }
  for (int round = 0; round < rounds; ++round, front.swap(next), next.clear()) {
    for (Size from : front) {
      const Size x = from % width;
      for (Size i : {from - (x > 0), from + (x + 1 < width), from - width, from + width}) {
        if (i < 0 || i >= mask.area() || !mask.object[i]) continue;
        const float step = std::abs(distance[i] - distance[from]);
        const bool in_shade = distance[from] > 0.5f * tolerance && step < 0.7f * tolerance;
        if (verdicts[i] != kObject || in_shade) mask.object[i] = 0, next.push_back(i);
      }
    }
  }
}

// Keeps the region that differs most from the backdrop, and others that are not negligible beside
// it.
std::vector<Run> keep_object(const Mask& mask, const float* distance, float contrast) {
  std::vector<Run> runs = find_regions(mask.object, mask.height, mask.width, 1, true), kept;
  if (std::all_of(runs.begin(), runs.end(),
                  [&](const Run& r) { return r.region == runs[0].region; }))
    return runs;
  std::vector<float> mass(runs.size());
  std::vector<bool> at_border(runs.size());
  for (const Run& run : runs) {
    if (mask.on_border(run)) at_border[run.region] = true;
    for (Size i = mask.start(run); i < mask.start(run) + run.right - run.left; ++i)
      mass[run.region] += distance[i] < 0.15f * contrast ? 0.01f : 1;
  }
  const float most = *std::max_element(mass.begin(), mass.end());
  for (const Run& run : runs) {
    // Beside the object, what reaches in from the border is more often a stand or a wall.
    if (mass[run.region] >= (at_border[run.region] ? 0.5f : kSmallestPart) * most)
      kept.push_back(run);
    else mask.set(run, 0);
  }
  return kept;
}

struct EdgePixel {
  Size index;
  float colour[3], coverage;
};

// A pixel on the outline mixes the backdrop beside it with the object further in.
EdgePixel unmix(const Layers& layers, const Mask& mask, const float* distance, int x, int y) {
  const int colours = layers.count - 1;
  const Size area = mask.area(), index = Size(y) * mask.width + x;
  Size inner = index, outer = -1;
  for (int v = std::max(y - 1, 0); v <= std::min(y + 1, mask.height - 1); ++v) {
    for (int u = std::max(x - 1, 0); u <= std::min(x + 1, mask.width - 1); ++u) {
      const Size i = Size(v) * mask.width + u;
      if (mask.object[i] && distance[i] > distance[inner]) inner = i;
      if (!mask.object[i] && (outer < 0 || distance[i] < distance[outer])) outer = i;
    }
  }
  float along = 0, length = 1e-20f;
  for (int c = 0; c < colours; ++c) {
    const float* layer = layers.data + c * area;
    along += (layer[index] - layer[outer]) * (layer[inner] - layer[outer]);
    length += (layer[inner] - layer[outer]) * (layer[inner] - layer[outer]);
  }
  EdgePixel pixel = {index, {}, std::clamp(along / length, 0.05f, 1.0f)};
  for (int c = 0; c < colours; ++c) {
    const float* layer = layers.data + c * area;
    pixel.colour[c] =
        std::max(layer[index] - (1 - pixel.coverage) * layer[outer], std::min(layer[index], 0.0f));
  }
  return pixel;
}

void compose(const Layers& layers, const Mask& mask, const std::vector<Run>& runs,
             const float* distance) {
  const Size area = mask.area();
  const int colours = layers.count - 1;
  std::vector<EdgePixel> edge;
  edge.reserve(4 * runs.size());
  for (const Run& run : runs) {
    const uint8_t* row = mask.object + Size(run.y) * mask.width;
    const uint8_t* up = run.y ? row - mask.width : row;
    const uint8_t* down = run.y + 1 < mask.height ? row + mask.width : row;
    for (int x = run.left; x < run.right; ++x)
      if (!(up[x] & down[x]) || (x == run.left && x > 0) ||
          (x == run.right - 1 && run.right < mask.width))
        edge.push_back(unmix(layers, mask, distance, x, run.y));
  }
  for (int c = 0; c <= colours; ++c) {
    float* layer = layers.data + c * area;
    Size done = 0;
    for (const Run& run : runs) {
      std::fill(layer + done, layer + mask.start(run), 0.0f);
      done = mask.start(run) + run.right - run.left;
      if (c == colours) std::fill(layer + mask.start(run), layer + done, 1.0f);
    }
    std::fill(layer + done, layer + area, 0.0f);
    for (const EdgePixel& pixel : edge)
      layer[pixel.index] = c == colours ? pixel.coverage : pixel.colour[c];
  }
}

// The width or height, whichever is greater, of what differs from the backdrop by more than
// `level`.
int extent_of(const Mask& mask, const float* distance, float level) {
  std::vector<uint8_t> columns(mask.width);
  int rows = 0;
  for (int y = 0; y < mask.height; ++y, distance += mask.width) {
    uint8_t any = 0;
    for (int x = 0; x < mask.width; ++x)
      columns[x] |= distance[x] > level, any |= distance[x] > level;
    rows += any;
  }
  return std::max(rows, int(std::count(columns.begin(), columns.end(), 1)));
}

void mark_by_flooding(const Layers& layers, const Backdrop& backdrop, const float* distance,
                      const Mask& mask) {
  const auto verdicts = make_buffer<uint8_t>(mask.area() + kBandFloats);
  kernels().judge_pixels(layers, backdrop, distance, verdicts.get());
  std::transform(verdicts.get(), verdicts.get() + mask.area(), mask.object,
                 [](uint8_t v) { return v == kObject; });
  const int seal = backdrop.curvature > 0
                       ? 1 + (extent_of(mask, distance, 6 * backdrop.tolerance) > kShadeExtent)
                       : 0;
  for (int i = 0; i < seal; ++i) thicken(mask);
  // On a dark backdrop a hole cannot be told from a dark part.
  fill_enclosed(mask, verdicts.get(), backdrop.dark || backdrop.plate);
  if (seal) regrow_backdrop(mask, verdicts.get(), distance, backdrop.tolerance, 2 * seal + 3);
}

}  // namespace

float segment(const Layers& layers, const float* plate) {
  const Size area = Size(layers.height) * layers.width;
  const auto distance = make_buffer<float>(area);
  const auto object = make_buffer<uint8_t>(area);
  Backdrop backdrop = {};
  backdrop.plate = plate;
  const Misses misses = fit_backdrop(layers, backdrop);
  const float noise = quantile(misses, 0.5) * as_for_three_colours(layers);
  const float contrast = kernels().measure_distance(layers, backdrop, distance.get());
  choose_rules(backdrop, layers, misses, noise, contrast);
  const Mask mask = {object.get(), layers.height, layers.width};
  const int factor =
      backdrop.curvature > 0 ? extent_of(mask, distance.get(), 0.3f * contrast) / kShadeExtent : 1;
  if (factor > 1) mark_from_reduced(layers, factor, backdrop.tolerance, mask.object);
  else mark_by_flooding(layers, backdrop, distance.get(), mask);
  std::vector<Run> runs = keep_object(mask, distance.get(), contrast);
  // Noise alone reaches several times its typical size somewhere.
  const bool blank = contrast <= 8 * noise && backdrop.saturation == 0 && contrast < 0.1f;
  if (blank || contrast < 1e-5f * std::abs(backdrop.surface[0][0])) runs.clear();
  compose(layers, mask, runs, distance.get());
  Size covered = 0;
  for (const Run& run : runs) covered += run.right - run.left;
  return float(covered) / float(area);
}

}  // namespace jv
