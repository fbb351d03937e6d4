// Sliding graphs over a picture.
#include "bindings/arrays.h"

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

}  // namespace

void bind_search(py::module_& m) {
  m.def("best_places", &best_places, "maps"_a, "terms"_a, "starts"_a, "count"_a);
}

}  // namespace jv
