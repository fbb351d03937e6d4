// Each picture's nodes are drawn, as a mesh with a depth buffer, onto the novel view's nodes. That
// says where the novel view finds each of its points in the picture, and how well.
#include "model/morph.h"

#include "runtime/dispatch.h"
#include "runtime/memory.h"
#include "runtime/parallel.h"

namespace jv {
namespace {

// In radii of depth: how far the backdrop gives way; and a triangle, for each time its own area.
constexpr float kBehindIfBackdrop = 3, kBehindIfStretched = 0.15f;

struct Node {
  float x, y;   // in the novel view's nodes
  float order;  // depth in radii, and more for what should give way
  float weight;
};

enum { kX, kY, kWeight, kOrder, kPlanes };

class WarpMap {
 public:
  WarpMap(const MovingPicture& picture, int rows, int columns, float pitch)
      : picture_(picture),
        rows_(rows),
        columns_(columns),
        planes_(make_buffer<float>(kPlanes * area())) {
    // Where no node arrives, the picture stands still.
    const auto& s = picture.standing.m;
    const float unit = 1 / (s[0][0] * s[1][1] - s[0][1] * s[1][0]);
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < columns; ++x) {
        const float u = x * pitch - s[0][3], v = y * pitch - s[1][3];
        set(Size(y) * columns + x, (s[1][1] * u - s[0][1] * v) * unit,
            (s[0][0] * v - s[1][0] * u) * unit, 1e-3f, 1e3f);
      }
    }
    cell_area_ = 1 / (std::abs(unit) * pitch * pitch);
  }

  Size area() const { return Size(rows_) * columns_; }
  float* plane(int which) const { return planes_.get() + which * area(); }

  // The corner `a` is at the picture's node (column, row), and b and c are `step` further in x and
  // y.
  void draw_triangle(const Node& a, const Node& b, const Node& c, int column, int row, int step) {
    const float bx = b.x - a.x, by = b.y - a.y, cx = c.x - a.x, cy = c.y - a.y;
    const float size = bx * cy - by * cx, stretch = size / (cell_area_ * step * step);
    if (!(stretch > 1e-3f)) return;
    const auto span = [](float from, float p, float q, int count) {
      const float low = confine(from + std::min({0.0f, p, q}) - kSeam, -1, count),
                  high = confine(from + std::max({0.0f, p, q}) + kSeam, -1, count - 1);
      return std::pair(std::max(count - int(count - low), 0), int(high + 1));
    };
    const auto [left, right] = span(a.x, bx, cx, columns_);
    const auto [top, bottom] = span(a.y, by, cy, rows_);
    if (left >= right || top >= bottom) return;
    // A stretched triangle spans what this picture does not show.
    const float order =
        std::max({a.order, b.order, c.order}) + kBehindIfStretched * std::max(stretch - 2, 0.0f);
    const float weight = std::min({a.weight, b.weight, c.weight}) / std::max(stretch, 1.0f),
                unit = 1 / size;
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) {
        const float p = ((x - a.x) * cy - (y - a.y) * cx) * unit,
                    q = ((y - a.y) * bx - (x - a.x) * by) * unit;
        const Size i = Size(y) * columns_ + x;
        if (std::min({p, q, 1 - p - q}) >= -kSeam && order < plane(kOrder)[i])
          set(i, column + p * step, row + q * step, weight, order);
      }
    }
  }

 private:
  static constexpr float kSeam = 0.04f;  // so that no crack opens between squares of two sizes

  void set(Size i, float column, float row, float weight, float order) {
    const auto& m = picture_.to_texture.m;
    plane(kX)[i] = m[0][0] * column + m[0][3], plane(kY)[i] = m[1][1] * row + m[1][3];
    plane(kWeight)[i] = weight, plane(kOrder)[i] = order;
  }

  const MovingPicture& picture_;
  int rows_, columns_;
  Buffer<float> planes_;
  float cell_area_;  // of the picture's nodes, in those of the novel view
};

void place_row(const MovingPicture& picture, int row, float radius, float pitch, Node* nodes) {
  const Size area = Size(picture.rows) * picture.columns;
  const float* planes = picture.nodes + Size(row) * picture.columns;
  const Transform turning = picture.turning, standing = picture.standing;
  for (int x = 0; x < picture.columns; ++x) {
    const auto at = [&](NodePlane plane) { return planes[plane * area + x]; };
    const Point own = {x + at(kShiftX), row + at(kShiftY), at(kDepth)}, turned = turning(own);
    const Point place = turned + (standing(own) - turned) * at(kStillness);
    nodes[x] = {place.x / pitch, place.y / pitch,
                turned.z / radius + kBehindIfBackdrop * at(kBackdropness), at(kConfidence)};
  }
}

// A square of cells, as two triangles if it is flat enough for that and else as four squares.
void draw_square(const Node* nodes, const MovingPicture& picture, int x, int y, int side,
                 WarpMap& map) {
  if (x + 1 >= picture.columns || y + 1 >= picture.rows) return;
  const auto at = [&](int u, int v) { return nodes[Size(y + v) * picture.columns + x + u]; };
  const auto is_flat = [&] {
    constexpr float kAside = 0.04f, kApart = 0.15f;  // nodes; and of order or weight
    const Node a = at(0, 0), b = at(side, 0), c = at(0, side);
    for (int v = side; v >= 0; --v) {
      for (int u = side; u >= 0; --u) {
        const Node own = at(u, v);
        const float p = float(u) / side, q = float(v) / side;
        const float aside = std::abs(a.x + p * (b.x - a.x) + q * (c.x - a.x) - own.x) +
                            std::abs(a.y + p * (b.y - a.y) + q * (c.y - a.y) - own.y);
        if (aside > kAside ||
            std::abs(own.order - a.order) + std::abs(own.weight - a.weight) > kApart)
          return false;
      }
    }
    return true;
  };
  if (side == 1 || (x + side < picture.columns && y + side < picture.rows && is_flat())) {
    map.draw_triangle(at(0, 0), at(side, 0), at(0, side), x, y, side);
    map.draw_triangle(at(side, side), at(0, side), at(side, 0), x + side, y + side, -side);
    return;
  }
  for (int part = 0; part < 4; ++part)
    draw_square(nodes, picture, x + part % 2 * side / 2, y + part / 2 * side / 2, side / 2, map);
}

void draw_nodes(const MovingPicture& picture, float radius, float pitch, WarpMap& map) {
  constexpr int kSide = 8;
  const auto nodes = make_buffer<Node>(Size(picture.rows) * picture.columns);
  for (int y = 0; y < picture.rows; ++y)
    place_row(picture, y, radius, pitch, &nodes[Size(y) * picture.columns]);
  for (int y = 0; y < picture.rows; y += kSide)
    for (int x = 0; x < picture.columns; x += kSide)
      draw_square(nodes.get(), picture, x, y, kSide, map);
}

void share_out_nodes(const std::vector<MovingPicture>& pictures, const std::vector<WarpMap>& maps) {
  const Size area = maps[0].area();
  std::vector<float> total(area);
  for (size_t m = 0; m < maps.size(); ++m) {
    float* weights = maps[m].plane(kWeight);
    for (Size i = 0; i < area; ++i)
      total[i] += weights[i] = (weights[i] + 1e-6f) * pictures[m].weight;
  }
  for (const WarpMap& map : maps)
    for (Size i = 0; i < area; ++i) map.plane(kWeight)[i] /= total[i];
}

}  // namespace

void draw_morph(const std::vector<MovingPicture>& pictures, MorphLook look, Morph morph,
                const Target& target, int threads) {
  const int pitch = 1 << look.log_pitch;
  morph.log_pitch = look.log_pitch;
  morph.rows = (target.height - 1) / pitch + 2, morph.columns = (target.width - 1) / pitch + 2;
  std::vector<WarpMap> maps;
  std::vector<Warp> warps;
  for (const MovingPicture& picture : pictures) {
    maps.emplace_back(picture, morph.rows, morph.columns, pitch);
    warps.push_back({picture.texture, maps.back().plane(kX)});
  }
  threads = useful_threads(threads, 4.0 * pictures.size() * target.height * target.width);
  parallel_for(maps.size(), threads,
               [&](Size i) { draw_nodes(pictures[i], look.radius, pitch, maps[i]); });
  share_out_nodes(pictures, maps);
  morph.warps = warps.data(), morph.count = int(warps.size());
  const Tiling tiles(target);
  parallel_for(tiles.count(), threads,
               [&](Size i) { kernels().morph_tile(morph, tiles[i], target); });
}

}  // namespace jv
