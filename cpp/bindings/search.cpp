// Sliding graphs and views over a picture.
#include "bindings/arrays.h"
#include "recognition/rings.h"

namespace jv {
namespace {

// `maps` is (maps, rows, columns). Template t has the `terms`, each a map, row, column and weight,
// from starts[t] to starts[t + 1]. Returns each template's best score and flat position.
Array<int32_t> best_places(const Array<int16_t>& maps, const Array<int32_t>& terms,
                           const std::vector<Size>& starts, Size count) {
  require_shape(maps, {kAny, kAny, kAny}, "maps");
  const auto listed = rows_of<std::array<int32_t, 4>>(terms, "terms");
  require(!starts.empty() && starts[0] >= 0 && std::is_sorted(starts.begin(), starts.end()) &&
              starts.back() <= Size(listed.size()),
          "starts do not fit the terms");
  require(count >= 0 && count <= maps.size() && maps.size() < INT32_MAX, "count is out of range");
  std::vector<VoteTerm> offsets;
  offsets.reserve(listed.size());
  for (const auto& [map, row, column, weight] : listed) {
    require(map >= 0 && map < maps.shape(0) && row >= 0 && column >= 0, "a term is out of range");
    const Size offset = (map * maps.shape(1) + row) * maps.shape(2) + column;
    require(offset + count + kVoteBlock <= maps.size(), "a term reads beyond the maps");
    offsets.push_back({int32_t(offset), weight});
  }
  Array<int32_t> votes({Size(starts.size()) - 1, Size(2)});
  Vote* out = reinterpret_cast<Vote*>(votes.mutable_data());
  {
    WithoutGil unlocked;
    for (size_t t = 0; t + 1 < starts.size(); ++t)
      out[t] = kernels().best_place(maps.data(), offsets.data() + starts[t],
                                    starts[t + 1] - starts[t], count);
  }
  return votes;
}

Array<float> pooled_edges(const Array<float>& planes, int cell, int rim, float faint) {
  require_shape(planes, {kAny, kAny, kAny}, "planes");
  require_sides(planes.shape(1), planes.shape(2));
  require(cell >= 1 && cell <= 64 && rim >= 0 && rim <= 64 && planes.shape(0) < 1 << 16,
          "the cell is out of range");
  const Layers layers = {const_cast<float*>(planes.data()), int(planes.shape(0)),
                         int(planes.shape(1)), int(planes.shape(2))};
  auto edges = pooled_array<float>({layers.height / cell, layers.width / cell, kEdgeDirections});
  float* out = edges.mutable_data();
  {
    const WithoutGilIfLong unlocked(2.0 * planes.size());
    kernels().pool_edges(layers, cell, rim, faint, out);
  }
  return edges;
}

// For each (x, y) of `places`: the best score, view and roll.
Array<int32_t> best_views(const Array<uint8_t>& edges, const Array<uint8_t>& shades,
                          const Array<uint16_t>& colours, const Array<uint8_t>& levels,
                          const Array<int64_t>& places, const Array<uint16_t>& templates,
                          const Array<int16_t>& view_bonus, const Array<int16_t>& roll_bonus,
                          int ring_count) {
  require_shape(edges, {kAny, kAny, kEdgeDirections}, "edges");
  require_sides(edges.shape(0), edges.shape(1));
  require_shape(colours, {edges.shape(0), edges.shape(1)}, "colours");
  require_shape(shades, {edges.shape(0), edges.shape(1), kShades}, "shades");
  require_shape(levels, {kAny, kAny}, "levels");
  require_shape(templates, {kAny, kAny}, "templates");
  require_shape(view_bonus, {templates.shape(0)}, "view_bonus");
  require_shape(roll_bonus, {kAny}, "roll_bonus");
  const Size angles = roll_bonus.size();
  require(ring_count >= 1 && ring_count <= 64 && (angles == 32 || angles == 64) &&
              levels.shape(1) <= 64 && templates.size() && templates.shape(0) < INT16_MAX &&
              templates.shape(1) <= 320,
          "the rings or templates are out of range");
  Rings rings(ring_count, angles, int(levels.shape(1)));
  // Copies, since another Python thread could change the arrays after they have been checked.
  const std::vector<uint16_t> offsets(templates.data(), templates.data() + templates.size());
  const std::vector<uint16_t> bins(colours.data(), colours.data() + colours.size());
  const auto largest = [](const std::vector<uint16_t>& values) {
    uint16_t most = 0;
    for (uint16_t value : values) most = std::max(most, value);
    return most;
  };
  require(largest(offsets) + angles <= rings.size(), "a term lies beyond the rings");
  require(largest(bins) < levels.shape(0), "a colour has no levels");
  const CellMaps maps = {edges.data(),        shades.data(),       bins.data(),
                         levels.data(),       int(edges.shape(0)), int(edges.shape(1)),
                         int(levels.shape(1))};
  const auto listed = rows_of<std::array<int64_t, 2>>(places, "places");
  const int views = templates.shape(0), terms = templates.shape(1);
  Array<int32_t> best({Size(listed.size()), Size(3)});
  BestView* out = reinterpret_cast<BestView*>(best.mutable_data());
  {
    WithoutGil unlocked;
    for (const auto& [x, y] : listed)
      *out++ = kernels().best_view(rings.around(maps, int16_t(x), int16_t(y)), offsets.data(),
                                   views, terms, angles, view_bonus.data(), roll_bonus.data());
  }
  return best;
}

}  // namespace

void bind_search(py::module_& m) {
  m.def("pool_edges", &pooled_edges, "planes"_a, "cell"_a, "rim"_a, "faint"_a);
  m.def("best_views", &best_views, "edges"_a, "shades"_a, "colours"_a, "levels"_a, "places"_a,
        "templates"_a, "view_bonus"_a, "roll_bonus"_a, "rings"_a);
  m.def("best_places", &best_places, "maps"_a, "terms"_a, "starts"_a, "count"_a);
}

}  // namespace jv
