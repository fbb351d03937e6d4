// How far points lie outside an object, by its silhouettes and by its depth maps.
#pragma once

struct MapSample {
  Floats x, y, depth;    // of the point in the view
  Floats corners[2][2];  // the map's values around it, with the edges continued
  Floats value;          // between those
};

JV_INLINE MapSample sample_map(const ViewMap& view, Floats x, Floats y, Floats z) {
  const auto row = [&](int r) __attribute__((always_inline)) {
    const float* m = view.to_screen + 4 * r;
    return m[0] * x + m[1] * y + m[2] * z + m[3];
  };
  const Floats nearness = 1 / row(3);
  MapSample at = {row(0) * nearness, row(1) * nearness, row(2) * nearness, {}, {}};
  const Floats across = clamp(at.x, Floats{}, splat(view.width - 1.002f));
  const Floats down = clamp(at.y, Floats{}, splat(view.height - 1.002f));
  const Ints column = truncate(across), line = truncate(down);
  alignas(64) int32_t index[kLanes];
  store(index, line * view.width + column);
  Floats between[2];
  JV_UNROLL
  for (int r = 0; r < 2; ++r) {
    Ints left, right;
    load_neighbours((const uint32_t*)view.values + r * view.width, index, left, right);
    at.corners[r][0] = (Floats)left, at.corners[r][1] = (Floats)right;
    between[r] = (Floats)left + ((Floats)right - (Floats)left) * (across - to_floats(column));
  }
  at.value = between[0] + (between[1] - between[0]) * (down - to_floats(line));
  return at;
}

// In pixels; negative within the frame.
JV_INLINE Floats beyond_frame(const ViewMap& view, const MapSample& at) {
  return greater(greater(-at.x, at.x + float(1 - view.width)),
                 greater(-at.y, at.y + float(1 - view.height)));
}

// The map holds distances from the outline. Where the frame cuts the object, what lies beyond it is
// unknown and so allowed.
JV_INLINE Floats outside_by(const ViewMap& silhouette, Floats x, Floats y, Floats z) {
  const MapSample at = sample_map(silhouette, x, y, z);
  const Floats beyond = beyond_frame(silhouette, at);
  return ((at.value > 0) & (beyond > 0)) ? at.value + beyond * silhouette.pixel : at.value;
}

// `verdicts` gets the `votes`-th largest distance of each point, x running fastest. `distances`,
// unless null, gets each view's.
void vote_on_lattice(const ViewMap* const* views, int count, int votes, const float* corner,
                     float step, float* verdicts, float* distances) {
  const Scratch<Floats> largest(votes);
  for (int first = 0; first < kLatticePoints; first += kLanes) {
    const Ints i = lane_numbers() + first;
    const Floats x = corner[0] + step * to_floats(i % kLatticeSide);
    const Floats y = corner[1] + step * to_floats(i / kLatticeSide % kLatticeSide);
    const Floats z = corner[2] + step * to_floats(i / (kLatticeSide * kLatticeSide));
    for (int rank = 0; rank < votes; ++rank) largest[rank] = splat(-1e30f);
    for (int view = 0; view < count; ++view) {
      Floats distance = outside_by(*views[view], x, y, z);
      if (distances) store(distances + Size(view) * kLatticePoints + first, distance);
      for (int rank = 0; rank < votes; ++rank) {
        const Floats held = largest[rank];
        largest[rank] = greater(distance, held), distance = lesser(held, distance);
      }
    }
    store(verdicts + first, largest[votes - 1]);
  }
}

// For `points` points from `start` on, `step` apart in x: the mean distance in front of the
// surfaces that the depth maps see near each; -band if none does.
void fuse_depths(const ViewMap* maps, int count, float band, const float* start, float step,
                 int points, float* distances) {
  for (int first = 0; first < points; first += kLanes) {
    const Floats x = start[0] + step * to_floats(lane_numbers() + first);
    Floats total{}, sum{};
    for (const ViewMap* map = maps; map < maps + count; ++map) {
      const MapSample at = sample_map(*map, x, splat(start[1]), splat(start[2]));
      const auto& [upper, lower] = at.corners;
      const Floats low = lesser(lesser(upper[0], upper[1]), lesser(lower[0], lower[1]));
      const Floats high = greater(greater(upper[0], upper[1]), greater(lower[0], lower[1]));
      const Floats slope = (high - low) * (1 / band), ahead = at.value - at.depth;
      const Ints known =
          (beyond_frame(*map, at) < 0) & (upper[0] - at.depth >= -2 * band) & (slope < 1.5f);
      // Behind a surface a view knows less and less, and so it does where it sees one edge-on.
      const Floats weight =
          clamp(2 + ahead * (1 / band), Floats{}, splat(1)) / (1 + 2 * slope * slope);
      sum += known ? weight * clamp(ahead, splat(-band), splat(band)) : Floats{};
      total += known ? weight : Floats{};
    }
    // What few views have seen stays solid, which outvotes a few wrong depths.
    const Floats doubt = greater(1 + 0.04f * count - 0.5f * total, Floats{});
    store_first(distances + first, (sum - band * doubt) / (total + doubt), points - first);
  }
}
