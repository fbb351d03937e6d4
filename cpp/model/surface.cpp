// From a volume to triangles by surface nets: a vertex in each cell that the surface crosses, and a
// quadrilateral across each edge that it crosses.
#include "model/shape.h"

namespace jv {
namespace {

// The mean of the crossings lies inside a curved surface; a step along the gradient puts it back.
Point cell_vertex(const float (&corner)[8]) {
  const auto place = [](int i) { return Point{float(i & 1), float(i >> 1 & 1), float(i >> 2)}; };
  Point at = {};
  int crossings = 0;
  for (int i = 0; i < 8; ++i) {
    for (int bit : {1, 2, 4}) {
      if (i & bit || (corner[i] < 0) == (corner[i | bit] < 0)) continue;
      at = at + place(i) + place(bit) * confine(corner[i] / (corner[i] - corner[i | bit]), 0, 1);
      ++crossings;
    }
  }
  at = at * (1.0f / crossings);
  float value = 0;
  Point slope = {};
  for (int i = 0; i < 8; ++i) {
    const Point sign = place(i) * 2 - Point{1, 1, 1};
    const Point w = {i & 1 ? at.x : 1 - at.x, i & 2 ? at.y : 1 - at.y, i & 4 ? at.z : 1 - at.z};
    value += corner[i] * w.x * w.y * w.z;
    slope = slope + Point{sign.x * w.y * w.z, w.x * sign.y * w.z, w.x * w.y * sign.z} * corner[i];
  }
  at = at - slope * (value / (dot(slope, slope) + 1e-12f));
  return {confine(at.x, 0, 1), confine(at.y, 0, 1), confine(at.z, 0, 1)};
}

}  // namespace

Mesh extract_surface(const Volume& volume) {
  const auto [nx, ny, nz] = volume.size;
  // The volume's own faces count as outside, which closes the surface.
  const auto value = [&](int x, int y, int z) {
    const bool edge = !x || !y || !z || x == volume.size[0] - 1 || y == volume.size[1] - 1 ||
                      z == volume.size[2] - 1;
    const float own = volume.values[volume.index(x, y, z)];
    return edge ? std::max(own, 0.1f * volume.pitch) : own;
  };
  Mesh mesh;
  std::vector<int32_t> vertex_of(2 * Size(nx) * ny);  // for this layer of cells and the last
  const auto vertex = [&](int x, int y, int z) -> int32_t& {
    return vertex_of[(Size(z % 2) * volume.size[1] + y) * volume.size[0] + x];
  };
  const auto add_quad = [&](bool flip, int32_t a, int32_t b, int32_t c, int32_t d) {
    if (flip) std::swap(b, d);
    mesh.faces.insert(mesh.faces.end(), {{a, b, c}, {a, c, d}});
  };
  for (int z = 0; z + 1 < nz; ++z) {
    for (int y = 0; y + 1 < ny; ++y) {
      for (int x = 0; x + 1 < nx; ++x) {
        float corner[8];
        int inside = 0;
        for (int i = 0; i < 8; ++i)
          inside += (corner[i] = value(x + i % 2, y + i / 2 % 2, z + i / 4)) < 0;
        if (inside % 8 == 0) continue;
        const Point at = cell_vertex(corner);
        const int32_t own = vertex(x, y, z) = int32_t(mesh.vertices.size());
        mesh.vertices.push_back(volume.position(x + at.x, y + at.y, z + at.z));
        const bool outside = !(corner[0] < 0);
        if ((corner[1] < 0) == outside && y && z)
          add_quad(outside, own, vertex(x, y - 1, z), vertex(x, y - 1, z - 1), vertex(x, y, z - 1));
        if ((corner[2] < 0) == outside && z && x)
          add_quad(outside, own, vertex(x, y, z - 1), vertex(x - 1, y, z - 1), vertex(x - 1, y, z));
        if ((corner[4] < 0) == outside && x && y)
          add_quad(outside, own, vertex(x - 1, y, z), vertex(x - 1, y - 1, z), vertex(x, y - 1, z));
      }
    }
  }
  return mesh;
}

}  // namespace jv
