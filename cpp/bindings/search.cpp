// Sliding graphs over a picture.
#include "bindings/arrays.h"

namespace jv {
namespace {

// `maps` is (codes, rows, columns). Template t has the `vertices`, each a code, row and column,
// from starts[t] to starts[t + 1]. Returns each template's best score and flat position.
Array<int32_t> best_places(const Array<uint16_t>& maps, const Array<uint8_t>& vertices,
                           const std::vector<Size>& starts, Size count) {
  require_shape(maps, {kAny, kAny, kAny}, "maps");
  const auto listed = rows_of<std::array<uint8_t, 3>>(vertices, "vertices");
  require(!starts.empty() && starts[0] >= 0 && std::is_sorted(starts.begin(), starts.end()) &&
              starts.back() <= Size(listed.size()),
          "starts do not fit the vertices");
  require(count >= 0 && count <= maps.size() && maps.size() < INT32_MAX, "count is out of range");
  std::vector<int32_t> offsets;
  offsets.reserve(listed.size());
  for (const auto& [code, row, column] : listed) {
    const Size offset = (code * maps.shape(1) + row) * maps.shape(2) + column;
    require(offset + count + kVoteBlock <= maps.size(), "a vertex reads beyond the maps");
    offsets.push_back(int32_t(offset));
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
  m.def("best_places", &best_places, "maps"_a, "vertices"_a, "starts"_a, "count"_a);
}

}  // namespace jv
