// Points, cameras, maps and volumes of the model's geometry.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kernels/table.h"

namespace jv {

struct Point {
  float x, y, z;
};
inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Point operator*(Point a, float s) { return {a.x * s, a.y * s, a.z * s}; }
inline float dot(Point a, Point b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline float length(Point a) { return std::sqrt(dot(a, a)); }
inline Point cross(Point a, Point b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// Like std::clamp, but NaN becomes `low`, so that the result is always safe as an index.
inline float confine(float x, float low, float high) {
  return x > low ? (x < high ? x : high) : low;
}

// A projective map. A camera's takes the world to a pixel's x and y and a depth in world units.
struct Transform {
  float m[4][4];
  Point operator()(Point p) const {
    const auto row = [&](int r) { return m[r][0] * p.x + m[r][1] * p.y + m[r][2] * p.z + m[r][3]; };
    return Point{row(0), row(1), row(2)} * (1 / row(3));
  }
};

inline Transform operator*(const Transform& a, const Transform& b) {
  Transform product = {};
  for (int r = 0; r < 4; ++r)
    for (int k = 0; k < 4; ++k)
      for (int c = 0; c < 4; ++c) product.m[r][c] += a.m[r][k] * b.m[k][c];
  return product;
}

struct Screen {
  Transform to_screen, to_world;
  Transform axes;  // rows: right, down, forwards, and the direction towards the camera
  float pixel() const { return length(to_world({1, 0, 0}) - to_world({0, 0, 0})); }
  Point axis(int row) const { return {axes.m[row][0], axes.m[row][1], axes.m[row][2]}; }
};

// With the edges continued; the picture is at least 2 x 2.
template <class T> T bilinear(const T* values, int height, int width, float x, float y) {
  x = confine(x, 0, width - 1.002f), y = confine(y, 0, height - 1.002f);
  const T* at = values + Size(y) * width + int(x);
  const float across = x - int(x), down = y - int(y);
  const T top = at[0] + (at[1] - at[0]) * across;
  return top + (at[width] + (at[width + 1] - at[width]) * across - top) * down;
}

// A picture of T that a camera took.
template <class T> struct Map {
  Screen screen;
  const T* values;
  int height, width;
  T between(float x, float y) const { return bilinear(values, height, width, x, y); }
};

// The results point into `maps`.
inline std::vector<ViewMap> for_kernels(const std::vector<Map<float>>& maps) {
  std::vector<ViewMap> plain;
  for (const auto& [screen, values, height, width] : maps)
    plain.push_back({&screen.to_screen.m[0][0], values, height, width, screen.pixel()});
  return plain;
}

// Signed distances in world units, negative inside, on a regular grid of at least 2 x 2 x 2.
struct Volume {
  float* values;  // [z][y][x]
  int size[3];    // x, y, z
  Point origin;
  float pitch;

  Size index(int x, int y, int z) const { return (Size(z) * size[1] + y) * size[0] + x; }
  Point position(float x, float y, float z) const { return origin + Point{x, y, z} * pitch; }
  Point cell(Point p) const {
    p = (p - origin) * (1 / pitch);
    return {confine(p.x, 0, size[0] - 1.002f), confine(p.y, 0, size[1] - 1.002f),
            confine(p.z, 0, size[2] - 1.002f)};
  }
  float nearest(Point p) const {
    p = cell(p);
    return values[index(int(p.x + 0.5f), int(p.y + 0.5f), int(p.z + 0.5f))];
  }
  float between(Point p) const {
    p = cell(p);
    const auto layer = [&](int z) {
      return bilinear(values + index(0, 0, z), size[1], size[0], p.x, p.y);
    };
    const float below = layer(int(p.z));
    return below + (layer(int(p.z) + 1) - below) * (p.z - int(p.z));
  }
};

// The tiles of a picture, row by row.
struct Tiling {
  int height, width, rows, columns;
  explicit Tiling(const Target& target)
      : height(target.height),
        width(target.width),
        rows((height + kTileSide - 1) / kTileSide),
        columns((width + kTileSide - 1) / kTileSide) {}
  Size count() const { return Size(rows) * columns; }
  Tile operator[](Size i) const {
    const int top = int(i / columns) * kTileSide, left = int(i % columns) * kTileSide;
    return {top, std::min(top + kTileSide, height), left, std::min(left + kTileSide, width)};
  }
};

struct Mesh {
  std::vector<Point> vertices;
  std::vector<std::array<int32_t, 3>> faces;  // anticlockwise from outside

  Point scaled_normal(const std::array<int32_t, 3>& face) const {  // twice the face's area long
    return cross(vertices[face[1]] - vertices[face[0]], vertices[face[2]] - vertices[face[0]]);
  }

  // Replaces each vertex's value by the mean over the faces around it.
  template <class T> void smooth(std::vector<T>& values) const {
    std::vector<T> sums(values.size());
    std::vector<float> counts(values.size(), 1e-9f);
    for (const auto& face : faces)
      for (int32_t corner : face)
        sums[corner] = sums[corner] + values[face[0]] + values[face[1]] + values[face[2]],
        counts[corner] += 3;
    for (size_t i = 0; i < values.size(); ++i) values[i] = sums[i] * (1 / counts[i]);
  }

  std::vector<Point> normals() const {
    std::vector<Point> sums(vertices.size());
    for (const auto& face : faces)
      for (int32_t corner : face) sums[corner] = sums[corner] + scaled_normal(face);
    smooth(sums);
    for (Point& sum : sums) sum = sum * (1 / (length(sum) + 1e-20f));
    return sums;
  }
};

}  // namespace jv
