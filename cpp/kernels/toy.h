// Ray-casts the demo's toy: ellipsoids with a solid texture, lit from beside the camera.
#pragma once

struct Vector3 {
  Floats x, y, z;
};
JV_INLINE Floats dot(Vector3 a, Vector3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
JV_INLINE Floats dot(const float* a, Vector3 b) { return a[0] * b.x + a[1] * b.y + a[2] * b.z; }
JV_INLINE Vector3 times(const float (&m)[3][3], Vector3 v) {
  return {dot(m[0], v), dot(m[1], v), dot(m[2], v)};
}

struct Hit {
  Floats depth, colour[3];  // the depth is infinite where the ray misses
};

JV_INLINE void paint_part(const ToyScene& scene, const ToyPart& part, Vector3 at, Vector3 on_sphere,
                          Ints nearer, Hit& hit) {
  const auto& m = part.to_sphere;
  const auto column = [&](int c) {
    return m[0][c] * on_sphere.x + m[1][c] * on_sphere.y + m[2][c] * on_sphere.z;
  };
  const Vector3 normal = {column(0), column(1), column(2)};
  const Floats lit = greater(dot(scene.light, normal) / square_root(dot(normal, normal)), Floats{});
  Floats pattern{};
  for (const auto& wave : part.waves) pattern += rotation(dot(wave, at) + wave[3]).im;
  const Floats mix = clamp(0.5f + 0.9f * pattern, Floats{}, splat(1));
  for (int c = 0; c < 3; ++c) {
    const Floats colour = part.colours[0][c] + mix * (part.colours[1][c] - part.colours[0][c]);
    hit.colour[c] = nearer ? colour * (0.6f + 0.4f * lit) : hit.colour[c];
  }
}

JV_INLINE Hit cast_rays(const ToyScene& scene, Floats x, Floats y) {
  const Vector3 pixel = {x, y, splat(1)};
  const Vector3 start = times(scene.starts, pixel), heading = times(scene.headings, pixel);
  Hit hit = {splat(__builtin_inff()), {}};
  for (const ToyPart* part = scene.parts; part < scene.parts + scene.count; ++part) {
    const float* c = part->centre;
    const Vector3 o = times(part->to_sphere, {start.x - c[0], start.y - c[1], start.z - c[2]});
    const Vector3 d = times(part->to_sphere, heading);
    const Floats a = dot(d, d), b = dot(o, d), discriminant = b * b - a * (dot(o, o) - 1);
    if (!any(discriminant > 0)) continue;
    const Floats t = (-b - square_root(greater(discriminant, Floats{}))) / a;
    const Ints nearer = (discriminant > 0) & (t < hit.depth);
    const Vector3 at = {start.x + t * heading.x, start.y + t * heading.y, start.z + t * heading.z};
    paint_part(scene, *part, at, {o.x + t * d.x, o.y + t * d.y, o.z + t * d.z}, nearer, hit);
    hit.depth = nearer ? t : hit.depth;
  }
  return hit;
}

// Five rays a pixel give `layers`; the middle one gives `depth`.
void draw_toy(const ToyScene& scene, const Layers& layers, float* depth) {
  constexpr float kRays[][2] = {{0, 0}, {-0.4f, 0.2f}, {-0.2f, -0.4f}, {0.2f, 0.4f}, {0.4f, -0.2f}};
  const Size area = Size(layers.height) * layers.width;
  for (int y = 0; y < layers.height; ++y) {
    for (int x = 0; x < layers.width; x += kLanes) {
      const Size i = Size(y) * layers.width + x;
      Floats sums[4] = {};
      for (const auto& ray : kRays) {
        const Hit hit = cast_rays(scene, to_floats(lane_numbers() + x) + ray[0], splat(y + ray[1]));
        for (int c = 0; c < 3; ++c) sums[c] += hit.colour[c];
        sums[3] -= to_floats(hit.depth < __builtin_inff());
        if (&ray == kRays) store_first(depth + i, hit.depth, layers.width - x);
      }
      for (int c = 0; c < 4; ++c)
        store_first(layers.data + c * area + i, sums[c] / 5, layers.width - x);
    }
  }
}
