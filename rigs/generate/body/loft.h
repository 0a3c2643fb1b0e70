// The one modelling tool: a smooth tube through elliptical sections, and the patches cut from it.
// A patch can be sampled at any resolution, which is how one character comes in every size.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "engine/math/math.h"

namespace rigscale {

// An ellipse with the half-axes `width` and `depth`.
struct Section {
  Vec3 centre;
  float width, depth;
};

struct Ring {
  Vec3 centre, across, ahead;
};

enum class Ends : std::uint8_t { open, closed };

class Loft {
 public:
  // The surface rounds the corners between `sections`, and passes through the first and the last.
  // Their depth points towards `front`. They are square to `axis` or, without one, to their path.
  Loft(std::vector<Section> sections, Ends ends, const Vec3& front, const Vec3& axis = {0, 0, 0});

  // `u` runs from 0 to 1 at an even pace over the surface.
  Ring ring(float u) const;
  // For a loft that only rises: where it reaches the height `y`.
  float u_at_height(float y) const;
  float length() const { return distances_.back(); }

 private:
  std::vector<Ring> rings_;
  std::vector<float> distances_;
};

// Part of a ball: from the pole that `axis` points to, out to `angle` radians from it.
Loft dome(const Vec3& centre, float radius, const Vec3& axis, float angle);

// Vertices in rings, one ring after another.
struct Grid {
  std::uint32_t rows = 0, columns = 0;

  std::uint32_t vertices() const { return rows * columns; }
};

// The joints that may move a patch: those of the bones whose names start with any of `bones`.
struct Binding {
  std::vector<std::string_view> bones;
  bool helpers = true;  // muscle and face joints too
};

// A patch's own coordinates run from 0 to 1: `u` along it, `v` around it with the front at 0.5.
struct Patch {
  Loft loft;
  Binding binding;
  float side = 0;             // 1 on the left, 0 in the middle, -1 mirrored to the right
  float detail = 1;           // vertices per area, against the other patches of its mesh
  float first = 0, last = 1;  // the stretch of the loft that it covers
  float arc = 2 * kPi;        // how far round it goes
  float front_bias = 0;       // below 1; crowds the columns towards the front
  float lift = 0;             // how far it stands off the loft, except at its hems
  std::function<Vec3(const Vec3& point, float u, float v)> sculpt;  // before mirroring
  Grid grid;

  bool closed() const { return arc >= 2 * kPi; }
  float u_of(std::uint32_t row) const { return static_cast<float>(row) / (grid.rows - 1); }
  float v_of(std::uint32_t column) const { return static_cast<float>(column) / quads_per_row(); }
  std::uint32_t quads_per_row() const { return closed() ? grid.columns : grid.columns - 1; }

  float length() const { return loft.length() * (last - first); }
  float girth() const;
  Vec3 point(float u, float v) const;

  void append_positions(std::vector<float>& positions) const;
  // Two to a quad, in the order of the vertices, which are numbered from `first_vertex`.
  void append_triangles(std::uint32_t first_vertex, std::vector<std::uint32_t>& triangles) const;
  // Which of those triangles holds (u, v).
  std::uint32_t triangle_at(float u, float v) const;
};

Patch mirrored(Patch left);

// Between arrays of x, y, z and vectors.
inline Vec3 vec3_at(const std::vector<float>& values, std::size_t index) {
  return {values[3 * index], values[3 * index + 1], values[3 * index + 2]};
}
inline void append(std::vector<float>& values, const Vec3& v) {
  values.push_back(v.x);
  values.push_back(v.y);
  values.push_back(v.z);
}

}  // namespace rigscale
