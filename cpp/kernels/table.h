// What baseline code and the per-instruction-set kernels share: plain data and one function table.
// Nothing here may be an inline function, since it would be compiled once per instruction set.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace jv {

using Size = ptrdiff_t;

// 64-byte aligned and uninitialised; defined in runtime/memory.cpp.
void* acquire_memory(Size bytes);
void release_memory(void* memory) noexcept;

enum class Pixel { kUint8, kUint16, kFloat32, kFloat64 };
enum class Border { kReflect, kConstant, kWrap, kMirror, kNearest };

struct Image {  // row-major and contiguous
  const void* data;
  Pixel pixel;
  int height, width;
  Border border_y, border_x;
};

constexpr int kBandFloats = 16;  // a band holds up to 8 complex channels of one scale
constexpr int kMaxChannels = 256;
constexpr int kMinTaps = 3, kMaxTaps = 7;  // grid nodes per axis that give one jet
constexpr int kTapTerms = 8;               // terms of the polynomial that gives a tap's weight
constexpr int kStripWidth = 32;
constexpr int kRowBlock = 16;

// An orientation and, where the band has it, its mirror image in x. They share both filter passes.
struct MirrorPair {
  int first, mirror;  // channels within the band; mirror is -1 if absent
  int y_plane;        // of the vertical pass: cosine here and sine next; 0 if ky = 0
  bool oscillates_in_x;
  const float* x_taps;        // [parity][reach][cos, -sin], with the envelope
  const float* patch_x_wave;  // [cos, -sin][patch_columns], without it
};

struct Band {
  int channel, count;  // first channel of the jet, and how many follow
  int pair_count, y_frequencies;
  MirrorPair pairs[kBandFloats / 2];
  float dc;  // weight of the plain Gaussian that is subtracted; 0 where it cannot matter

  // The decimated grid: node n lies at (n - margin) * half_stride / 2.
  int half_stride, margin, taps, reach;
  const float* y_taps;      // [parity][reach][envelope, then cos and -sin per y frequency]
  const float* polynomial;  // [taps][kTapTerms], lowest power first, in 2 * fraction - 1

  // Direct sums over a patch.
  float width;
  int patch_radius, patch_columns;
  const float* patch_y_wave;  // laid out as one parity of y_taps, without the envelope

  // If not null, the dense transform filters with this: a node at every pixel, and x and y
  // exchanged.
  const Band* direct;
};

struct Wave {
  float x, y;                 // turns per pixel
  uint32_t fixed_x, fixed_y;  // 2^-32 turns per half pixel: exact phases far from the origin
};

struct Bank {
  int channels, band_count;  // there are no bands unless the wavelets are round and regular
  bool dc_free;
  const Band* bands;
  const Wave* waves;
  int scales;
  const int *coarse_first, *scale_ends;  // the channels by |k|, and where each scale ends in them
};

struct Wavelet {  // peak * exp(xx x^2 + xy x y + yy y^2 + 2 pi i (kx x + ky y)), on a rectangle
  float xx, xy, yy, kx, ky, peak[2];
  int radius_x, radius_y;
};

struct Wavelets {
  const Wavelet* each;
  int count;
  bool dc_free;  // then the mean under each envelope is taken out of the picture
};

constexpr int kMostPasses = 3;

struct Fourier {                           // along one axis; see fourier.h
  int length, passes, radix[kMostPasses];  // radices are even, from 4 to 12, or 16
  const float* twiddles;                   // [pass from the second][position][radix - 1][cos, sin]
  const int *slot, *in_slot;               // where each input goes, and the reverse
};

struct Convolution {
  Fourier down, across;
  int radius_y, radius_x, filters;
  const float* gains;  // the filters' spectra
};

// One band's responses with their carriers removed.
struct Grid {
  float* nodes;                     // [rows][columns][kBandFloats]
  float* blur;                      // [rows][columns], only if Band::dc is not 0
  int first_row, end_row, columns;  // a grid may hold only some of an image's node rows
};

// Grids serve the points in [-1, width] x [-1, height].
struct Grids {
  const Grid* bands;
  int height, width;
};

// The image less `offset`, extended above and below, in columns that the vertical pass streams.
struct Strips {
  float* data;  // [strip][rows][kStripWidth]
  int top, rows;
  float offset;
};

struct Tile {
  int top, bottom, left, right;
};

enum class Part { kComplex, kMagnitude, kReal };

struct DenseOutput {  // of one tile
  float* data;        // [rows][columns][floats]
  Size row_floats;
  int floats;
  Part part;
  bool bypass_cache;
};

constexpr int kValuesSpare = 16;  // pixels, and floats, that may be read after the last value

struct Values {
  const float* data;  // [rows][columns][channels]
  Size row_floats;
  int rows, columns, channels;
  const float* weights;  // null if all are 1
  Size weights_stride;
};

struct Maxima {
  const int* group_of;  // each channel's
  const float* angle_of;
  int groups;
  Size width;
  float *values, *angles;  // [rows][width][groups]
};

struct Matches {  // a row per vertex
  double* points;
  float* jets;
  float *agreement, *conditioning, *strength;
};

// The dual wavelets on one quadrant of a vertex's tile; see reconstruction.h.
struct DualBasis {
  float radius;
  int half_size, rows, columns, even_terms, odd_terms;
  const float* values;  // [columns / 8][rows / 8][terms][8 rows][8 columns][even, odd in x]
  const int* sources;   // [terms][even, odd in x][2]: the jet's floats that are summed
  const float* signs;   // like sources
};

struct Picture {  // interleaved; a second or fourth channel is alpha
  const void* data;
  Pixel pixel;
  int height, width, channels;
};

struct Layers {  // planar floats
  float* data;
  int count, height, width;
};

constexpr int kSurfaceTerms = 6;  // 1, x, x^2, y, xy, y^2, with x and y in [-1, 1]

struct Backdrop {
  float surface[3][kSurfaceTerms];   // per colour
  const float* plate;                // if not null, the backdrop itself; NaN where never seen
  bool dark;                         // then anything darker is backdrop too
  float tolerance;                   // of a pixel that simply matches
  float exact;                       // the part of that which noise alone explains
  float curvature;                   // the most that shade may have; 0 if shade is not looked for
  float key[3], chroma, saturation;  // the hue of a coloured backdrop; saturation 0 if neutral
};

enum Verdict : uint8_t { kObject, kShade, kBackdrop };

struct ToyPart {
  float centre[3], to_sphere[3][3], colours[2][3];
  float waves[5][4];  // turns per world unit, then a phase
};

struct ToyScene {
  float starts[3][3], headings[3][3];  // times (x, y, 1), they give a pixel's ray
  float light[3];
  const ToyPart* parts;
  int count;
};

constexpr int kSubsamples = 16;  // per pixel, for clean edges
constexpr int kTileSide = 64;

// x and y in pixels, and a depth that is linear across the picture and grows away from the camera.
struct ScreenPoint {
  float x, y, depth;
  float light;  // from 0 to 255
};

struct Texture {
  const uint32_t* texels;  // four bytes each
  int height, width;       // both at least 2
};

struct Source {             // a sample view, as one novel view uses it
  Texture texture;          // colours and the depth of the nearest surface around, or features
  float from_screen[4][4];  // to texel x and y and depth in the texture's units, homogeneous
  float weight;
  bool is_spare;  // it counts only where the others cannot see
};

struct Scene {
  const ScreenPoint* vertices;
  const int32_t* faces;  // [face][3]
  float softness;        // the width of an edge, in pixels
  float exposure;        // turns a texel times the light into a colour
  float gap;             // a difference in depth that parts two surfaces within a pixel
  float hiding;          // how far behind a texture's depth a point is half hidden
  const Source* sources;
  int source_count;
};

struct Target {  // any of the outputs may be null
  int height, width;
  uint8_t* picture;  // [height][width][colours + with_alpha]
  int colours;
  bool with_alpha;
  const float* backdrop;  // [3][backdrop_side][backdrop_side], stretched over the picture
  int backdrop_side;
  float* maps;  // [3][height][width]: the nearest depth, infinite where none; coverage; light
};

constexpr int kCubicRim = 2, kMostWarps = 4;

struct Warp {  // a whole photograph, as one novel view uses it
  Texture texture;
  const float* planes;  // [3][rows][columns]: for each node, x and y in the texture, and a weight
};

struct Morph {
  const Warp* warps;
  int count, rows, columns, log_pitch;  // nodes are 2^log_pitch pixels apart, from pixel 0
  const uint32_t* surface;              // null, or the same view drawn from the surface, with alpha
  float trust;                          // in that
  bool cut_out;  // whether the object is lifted off its old backdrop, which may be null
  const float* old_backdrop;
  int old_backdrop_side;
};

struct AxisWeights {  // output i is a weighted sum of `taps` inputs from first[i] on, which rises
  int count, taps, stride;  // the stride is a multiple of 16, and the weights are 0 up to it
  const int* first;
  const float* weights;
};

constexpr int kEdgeDirections = 16;  // in half a turn

struct BestView {
  int32_t score, view, roll;
};

constexpr int kLatticeSide = 4, kLatticePoints = kLatticeSide * kLatticeSide * kLatticeSide;

struct ViewMap {           // a value for each pixel of a view
  const float* to_screen;  // 4 x 4
  const float* values;     // at least 2 x 2
  int height, width;
  float pixel;  // in world units
};

constexpr int kLabelBlock = 32;  // a stereo problem has a multiple of this many labels
constexpr float kCostUnit = 4;   // steps for each level of difference

struct StereoCosts {  // in levels of difference between features
  float worst;        // that one view can add
  float slope, jump,
      edge;  // for a neighbour's next label, or any other; the contrast that halves that
  float leaving,
      in_front;  // for each of the first labels away from a proposed depth; and before it
};

struct Stereo {
  Texture own;           // features, of which the second is brightness
  const Source* others;  // in pairs on opposite sides
  int count, labels;     // the last label means standing still, and the one before it is not used
  float nearest, step;
  const float* proposed;  // [y][x] depths; infinite where there is none
  const float* still;     // [y][x]: the cost of standing still; negative to skip a pixel
  StereoCosts costs;
};

constexpr int kPlaneMargin = 32;

struct Plane {  // its edges are continued for kPlaneMargin pixels
  float* origin;
  Size stride;
  int height, width;
};

struct Pose {  // of a point in a frame
  double x, y;
  float xx, xy, yx, yy;  // the linear map from where it started
  float gain;            // of its contrast
};

constexpr float kMostGainChange = 5;  // from one frame to the next
constexpr int kNearSide = 16, kWideSide = 32;
// Arrays a multiple of 4 kB apart would make loads wait for unrelated stores.
constexpr int kSubsetFloats = kWideSide * (kWideSide + 8);

struct alignas(64) Subset {  // see subsets.h
  float value[kSubsetFloats], dx[kSubsetFloats], dy[kSubsetFloats], weight[kSubsetFloats];
  int side;
  float total_weight, xx, xy, yy;  // the structure tensor is a weighted mean
};

struct alignas(64) Comparison {
  float residual[kSubsetFloats];
  float weight[kSubsetFloats],
      trust[kSubsetFloats];  // 0 outside the frame; and less where residuals are large
  bool is_rough;  // the linear map was only approximated, which `exact` would have prevented
  float inside;   // the share of the subset's weight
  float gain, variance, mean_square, pull_x,
      pull_y;  // under the trust; a pull is residual times slope
};

struct NormalSums {      // of the trust times:
  float products[3][6];  // dx dx, dx dy and dy dy; by 1, x, y, x^2, x y and y^2
  float slopes[2][3];    // dx and dy; by 1, x and y
  float pulls[2][3];     // the same, times the residual
  float weight, residual;
};

struct Residues {    // mean squares of the residual
  float core, all;   // close to the point, on pixels like its own; and over the subset
  float core_slope;  // of the subset's slope, where `core` is taken
  float noise;       // the variance of white noise that is as rough as the residual
};

constexpr int kVoteBlock = 256;
struct VoteTerm {
  int32_t offset, weight;
};
struct Vote {
  int32_t score, place;
};

struct Kernels {
  const char* name;
  bool (*survey)(const Image&, float* mean);
  void (*fill_strips)(const Image&, const Strips&, int first_row, int count);
  void (*analyse)(const Bank&, int band, const Image&, const Strips&, const Grid&, int first_row);
  void (*synthesise)(const Bank&, const Grids&, const Image&, float offset, Tile,
                     const DenseOutput&);
  void (*sample)(const Bank&, const Grids&, const double* points, Size count, float* jets);
  void (*sum_patches)(const Bank&, const Image&, const double* points, Size count, float* jets);
  void (*sum_wavelets)(const Wavelets&, const Image&, const double* points, Size count,
                       float* jets);
  void (*take_spectrum)(const Fourier& down, const Fourier& across, const float* real,
                        const float* imaginary, float* work, float* spectrum);
  void (*convolve)(const Convolution&, const Image&, float offset, Tile, const DenseOutput&);
  float (*measure_moments)(const Values&, float* mean, float* variance);
  void (*find_maxima)(const Values&, const Maxima&);
  void (*displace)(const Bank&, const float* targets, const float* found, Size count, float ridge,
                   float* shifts, float* conditioning);
  void (*compare_magnitudes)(int channels, const float* a, const float* b, Size count,
                             float* cosines);
  void (*match)(const Bank&, const Grids* views, const int32_t* view_of, const float* targets,
                Size count, int rounds, float ridge, const Matches&);
  void (*reconstruct)(const Bank&, const DualBasis&, const double* points, const float* jets,
                      Size count, Tile, float* image, Size row_stride);
  void (*unpack)(const Picture&, int factor, const Layers&);
  float (*measure_distance)(const Layers&, const Backdrop&, float* distance);
  void (*judge_pixels)(const Layers&, const Backdrop&, const float* distance, uint8_t* verdicts);
  void (*weigh_colours)(const float* colours, Size area, float* grey);
  void (*draw_toy)(const ToyScene&, const Layers&, float* depth);
  void (*draw_tile)(const Scene&, const int32_t* faces, Size count, Tile, const Target&);
  void (*morph_tile)(const Morph&, Tile, const Target&);
  void (*match_depths)(const Stereo&, float* depths);
  void (*correct_flow)(const Texture& own, const Texture& other, const float* places,
                       float stiffness, int warps, float* correction, float* mismatch);
  float (*fill_plane)(const Image&, const Plane&);
  void (*halve_plane)(const Plane& whole, const Plane& half);
  void (*resample_plane)(const Plane&, const Pose&, int height, int width, float* out);
  void (*cut_subset)(const float* centre, Size stride, Tile inside, int side, Subset&);
  void (*compare_subset)(const Subset&, const Plane&, Pose, bool keep_trust, bool exact,
                         Comparison&);
  void (*withdraw_trust)(const Subset&, float squared_width, Comparison&);
  void (*sum_normal_equations)(const Subset&, const Comparison&, NormalSums&);
  Residues (*measure_residues)(const Subset&, const Comparison&);
  Vote (*best_place)(const int16_t* maps, const VoteTerm*, Size terms, Size count);
  void (*scale_plane)(const float* plane, Size stride, const AxisWeights& down,
                      const AxisWeights& across, float* out);
  void (*fuse_depths)(const ViewMap* maps, int count, float band, const float* start, float step,
                      int points, float* distances);
  void (*pool_edges)(const Layers& planes, int cell, int rim, float faint, float* out);
  BestView (*best_view)(const int16_t* rings, const uint16_t* offsets, int views, int terms,
                        int rolls, const int16_t* view_bonus, const int16_t* roll_bonus);
  void (*vote_on_lattice)(const ViewMap* const* views, int count, int votes, const float* corner,
                          float step, float* verdicts, float* distances);
};

}  // namespace jv
