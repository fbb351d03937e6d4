// Edge collapses by the quadric error of Garland and Heckbert, in passes of rising cost.
#include <numeric>

#include "model/shape.h"

namespace jv {
namespace {

// The area-weighted sum of squared distances to some planes: p.Ap + 2 b.p + c.
struct Quadric {
  double xx = 0, xy = 0, xz = 0, yy = 0, yz = 0, zz = 0, x = 0, y = 0, z = 0, c = 0;

  void add(const Quadric& o) {
    xx += o.xx, xy += o.xy, xz += o.xz, yy += o.yy, yz += o.yz, zz += o.zz;
    x += o.x, y += o.y, z += o.z, c += o.c;
  }
  double area() const { return xx + yy + zz + 1e-20; }
  double mean_square(Point p) const {
    return (p.x * (xx * p.x + 2 * (xy * p.y + xz * p.z + x)) +
            p.y * (yy * p.y + 2 * (yz * p.z + y)) + p.z * (zz * p.z + 2 * z) + c) /
           area();
  }
  // The least point, held near `guess` along directions that the planes leave free.
  Point least(Point guess) const {
    const double pull = 0.003 * area(), a = xx + pull, d = yy + pull, f = zz + pull;
    const double u = pull * guess.x - x, v = pull * guess.y - y, w = pull * guess.z - z;
    const double A = d * f - yz * yz, B = xz * yz - xy * f, C = xy * yz - xz * d;
    const double D = a * f - xz * xz, E = xy * xz - a * yz, F = a * d - xy * xy;
    const double unit = 1 / (a * A + xy * B + xz * C);
    return {float((A * u + B * v + C * w) * unit), float((B * u + D * v + E * w) * unit),
            float((C * u + E * v + F * w) * unit)};
  }
};

using Face = std::array<int32_t, 3>;

std::vector<Quadric> quadrics_of(const Mesh& mesh) {
  std::vector<Quadric> quadrics(mesh.vertices.size());
  for (const Face& face : mesh.faces) {
    const Point n = mesh.scaled_normal(face);
    const double w = 1 / (length(n) + 1e-20), x = n.x, y = n.y, z = n.z;
    const Point p = mesh.vertices[face[0]];
    const double d = -(x * p.x + y * p.y + z * p.z);
    const Quadric own = {w * x * x, w * x * y, w * x * z, w * y * y, w * y * z,
                         w * z * z, w * x * d, w * y * d, w * z * d, w * d * d};
    for (int32_t corner : face) quadrics[corner].add(own);
  }
  return quadrics;
}

class Pass {
 public:
  Pass(Mesh& mesh, std::vector<Quadric>& quadrics)
      : mesh_(mesh),
        quadrics_(quadrics),
        starts_(mesh.vertices.size() + 2),
        around_(3 * mesh.faces.size()),
        moved_(mesh.vertices.size()) {
    for (const Face& face : mesh.faces)
      for (int32_t corner : face) ++starts_[corner + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (size_t f = 0; f < mesh.faces.size(); ++f)
      for (int32_t corner : mesh.faces[f]) around_[starts_[corner + 1]++] = int32_t(f);
  }

  void run(double allowed, float longest) {
    for (Face& face : mesh_.faces)
      for (int i = 0; i < 3; ++i)
        if (face[i] < face[(i + 1) % 3]) try_collapse(face[i], face[(i + 1) % 3], allowed, longest);
    const auto gone = [](const Face& f) { return f[0] == f[1] || f[1] == f[2] || f[0] == f[2]; };
    mesh_.faces.erase(std::remove_if(mesh_.faces.begin(), mesh_.faces.end(), gone),
                      mesh_.faces.end());
  }

 private:
  void try_collapse(int32_t a, int32_t b, double allowed, float longest) {
    if (moved_[a] || moved_[b] || length(mesh_.vertices[a] - mesh_.vertices[b]) > longest) return;
    Quadric both = quadrics_[a];
    both.add(quadrics_[b]);
    const Point to = both.least((mesh_.vertices[a] + mesh_.vertices[b]) * 0.5f);
    if (!(both.mean_square(to) < allowed) || folds(a, b, to) || folds(b, a, to)) return;
    mesh_.vertices[a] = to, quadrics_[a] = both, moved_[a] = moved_[b] = true;
    for (int32_t i = starts_[b]; i < starts_[b + 1]; ++i)
      std::replace(mesh_.faces[around_[i]].begin(), mesh_.faces[around_[i]].end(), b, a);
  }

  bool folds(int32_t vertex, int32_t other, Point to) {
    const Point from = mesh_.vertices[vertex];
    for (int32_t i = starts_[vertex]; i < starts_[vertex + 1]; ++i) {
      const Face& face = mesh_.faces[around_[i]];
      if (std::count(face.begin(), face.end(), other)) continue;
      const Point before = mesh_.scaled_normal(face);
      mesh_.vertices[vertex] = to;
      const Point after = mesh_.scaled_normal(face);
      mesh_.vertices[vertex] = from;
      if (dot(before, after) < 0.2f * length(before) * length(after)) return true;
    }
    return false;
  }

  Mesh& mesh_;
  std::vector<Quadric>& quadrics_;
  std::vector<int32_t> starts_, around_;
  std::vector<bool> moved_;
};

// Numbers the vertices in order of first use, which drops the unused and makes faces compress well.
void renumber(Mesh& mesh) {
  std::vector<int32_t> number(mesh.vertices.size(), -1);
  std::vector<Point> used;
  for (Face& face : mesh.faces) {
    for (int32_t& corner : face) {
      if (number[corner] < 0)
        number[corner] = int32_t(used.size()), used.push_back(mesh.vertices[corner]);
      corner = number[corner];
    }
  }
  mesh.vertices = std::move(used);
}

}  // namespace

void simplify(Mesh& mesh, float tolerance, Size most_faces) {
  std::vector<Quadric> quadrics = quadrics_of(mesh);
  // Long, thin triangles would cost more to draw than their number saves.
  for (double share : {0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.0, 1.0})
    Pass(mesh, quadrics).run(std::pow(share * tolerance, 2), 50 * tolerance);
  for (int pass = 0; pass < 24 && Size(mesh.faces.size()) > most_faces; ++pass) {
    tolerance *= 1.15f;
    Pass(mesh, quadrics).run(tolerance * tolerance, 50 * tolerance);
  }
  renumber(mesh);
}

}  // namespace jv
