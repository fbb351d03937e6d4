// The steps from silhouettes and pictures to a surface. jetview.model.carving composes them.
#pragma once

#include "model/space.h"

namespace jv {

// Each pixel's distance to the outline of `coverage`, negative inside, times `unit`.
void outline_distance(const float* coverage, int height, int width, float unit, float* distance);

// Fills `volume` with the `votes`-th largest of the silhouettes' distances: what so many views
// place outside is outside.
void carve(const std::vector<Map<float>>& silhouettes, int votes, const Volume& volume,
           int threads);

// Hollows `volume` where the depth maps agree that it is empty.
void hollow(const std::vector<Map<float>>& depths, float band, const Volume& volume, int threads);

// Restores the hull wherever hollowing has cut into a silhouette.
void keep_outlines(const std::vector<Map<float>>& silhouettes, const Volume& hull,
                   const Volume& volume);

// The surface where the volume is 0.
Mesh extract_surface(const Volume& volume);

// Merges vertices while the surface moves by less than about `tolerance`, and then further while
// there are more than `most_faces`.
void simplify(Mesh& mesh, float tolerance, Size most_faces);

}  // namespace jv
