// How far the points of a small lattice lie outside an object, by the vote of its silhouettes.
#pragma once

JV_INLINE Floats outside_by(const Silhouette& view, Floats x, Floats y, Floats z) {
  const auto row = [&](int r) __attribute__((always_inline)) {
    const float* m = view.to_screen + 4 * r;
    return m[0] * x + m[1] * y + m[2] * z + m[3];
  };
  const Floats nearness = 1 / row(3), u = row(0) * nearness, v = row(1) * nearness;
  const Floats across = clamp(u, Floats{}, splat(view.width - 1.002f));
  const Floats down = clamp(v, Floats{}, splat(view.height - 1.002f));
  const Ints column = truncate(across), line = truncate(down);
  alignas(64) int32_t index[kLanes];
  store(index, line * view.width + column);
  Floats between[2];
  JV_UNROLL
  for (int r = 0; r < 2; ++r) {
    Ints left, right;
    load_neighbours((const uint32_t*)view.distances + r * view.width, index, left, right);
    between[r] = (Floats)left + ((Floats)right - (Floats)left) * (across - to_floats(column));
  }
  const Floats distance = between[0] + (between[1] - between[0]) * (down - to_floats(line));
  // Where the frame cuts the object, what lies beyond it is unknown and so allowed.
  const Floats beyond =
      greater(greater(-u, u + float(1 - view.width)), greater(-v, v + float(1 - view.height)));
  return (distance > 0) & (beyond > 0) ? distance + beyond * view.pixel : distance;
}

// `verdicts` gets the `votes`-th largest distance of each point, x running fastest. `distances`,
// unless null, gets each view's.
void vote_on_lattice(const Silhouette* const* views, int count, int votes, const float* corner,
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
