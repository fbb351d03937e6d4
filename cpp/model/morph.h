// Moves whole photographs to a novel view, along their dense correspondences.
#pragma once

#include "model/space.h"

namespace jv {

enum NodePlane { kDepth, kStillness, kBackdropness, kShiftX, kShiftY, kConfidence, kNodePlanes };

// A photograph, and a grid of nodes over the part of it that moves.
struct MovingPicture {
  Texture texture;     // colours and the object's coverage, with a rim of kCubicRim
  const float* nodes;  // [kNodePlanes][rows][columns]
  int rows, columns;
  // From a node's column and row, plus its shift, and its depth: to the novel view if it turns with
  // the object, and if it stands still. And without its shift, to the texture.
  Transform turning, standing, to_texture;
  float weight;
};

struct MorphLook {
  float radius;   // of the object, in units of depth
  int log_pitch;  // the novel view's nodes are 2^log_pitch pixels apart
};

// `morph` gives the fields that are not about warps.
void draw_morph(const std::vector<MovingPicture>& pictures, MorphLook look, Morph morph,
                const Target& target, int threads);

}  // namespace jv
