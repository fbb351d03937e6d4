// Draws a surface from any camera, coloured by sample views. Immutable, so threads may share one.
#pragma once

#include "model/space.h"

namespace jv {

struct Look {
  float gap, hiding, softness;  // see Scene
  // The light on a surface whose normal in the camera's axes is (x, y, z) is (1 + f / 4)^4, within
  // [darkest, 1], where f has these weights for 1, x, y, z, x^2, xy and y^2. Textures hold the
  // colours that the darkest light would give.
  float light[7], darkest;
};

class Renderer {
 public:
  // Every index of `mesh.faces` must be that of a vertex.
  Renderer(Mesh mesh, Look look);

  void draw(const Screen& screen, const std::vector<Source>& sources, float exposure, Target target,
            int threads) const;

  const Mesh& mesh() const { return mesh_; }
  const std::vector<Point>& normals() const { return normals_; }

 private:
  std::vector<ScreenPoint> project(const Screen& screen) const;

  Mesh mesh_;
  std::vector<Point> normals_;
  Look look_;
};

// The vertices, each moved along its normal by the mean gap between the drawn outline and the
// silhouette, over the views in which it lies on the outline.
std::vector<Point> pull_to_outlines(const Renderer& renderer,
                                    const std::vector<Map<float>>& silhouettes, float pixel,
                                    int threads);

}  // namespace jv
