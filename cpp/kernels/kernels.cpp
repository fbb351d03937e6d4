// Compiled once per instruction set; JV_ISA names the set and the one symbol that is exported.
#include "kernels/table.h"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#define JV_STRING(name) #name
#define JV_NAME(name) JV_STRING(name)

namespace jv {
namespace {
// clang-format off: each header builds on those above it
#include "kernels/simd.h"
#include "kernels/simd_math.h"
#include "kernels/pixels.h"
#include "kernels/analysis.h"
#include "kernels/jet_batch.h"
#include "kernels/sampling.h"
#include "kernels/row_writer.h"
#include "kernels/direct_filtering.h"
#include "kernels/interpolation.h"
#include "kernels/synthesis.h"
#include "kernels/patches.h"
#include "kernels/fourier.h"
#include "kernels/convolution.h"
#include "kernels/wavelet_sums.h"
#include "kernels/statistics.h"
#include "kernels/displacement.h"
#include "kernels/reconstruction.h"
#include "kernels/unpacking.h"
#include "kernels/scaling.h"
#include "kernels/backdrop.h"
#include "kernels/toy.h"
#include "kernels/rasterising.h"
#include "kernels/texels.h"
#include "kernels/carving.h"
#include "kernels/shading.h"
#include "kernels/morphing.h"
#include "kernels/stereo.h"
#include "kernels/flow.h"
#include "kernels/pyramid.h"
#include "kernels/plane_sampling.h"
#include "kernels/subsets.h"
#include "kernels/voting.h"
#include "kernels/sighting.h"
// clang-format on
}  // namespace

extern const Kernels JV_ISA = {
    JV_NAME(JV_ISA),
    survey,
    fill_strips,
    analyse,
    synthesise,
    sample,
    sum_patches,
    sum_wavelets,
    take_spectrum,
    convolve,
    measure_moments,
    find_maxima,
    displace,
    compare_magnitudes,
    match,
    reconstruct,
    unpack,
    measure_distance,
    judge_pixels,
    weigh_colours,
    draw_toy,
    draw_tile,
    morph_tile,
    match_depths,
    correct_flow,
    fill_plane,
    halve_plane,
    resample_plane,
    cut_subset,
    compare_subset,
    withdraw_trust,
    sum_normal_equations,
    measure_residues,
    best_place,
    scale_plane,
    fuse_depths,
    pool_edges,
    best_view,
    vote_on_lattice,
};
}  // namespace jv
