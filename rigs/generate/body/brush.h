// A soft brush stroke. The face, its expressions, the correctives and the regions of deformers are
// all painted with it, in the rest pose, so they suit a mesh of any resolution.
#pragma once

#include <vector>

#include "engine/nodes/deform/deformers.h"

namespace rigscale {

struct Brush {
  Vec3 centre, radii;
  Vec3 move{0, 0, 0};  // of a point at the centre

  // From 1 at the centre to 0 at the rim of the ellipsoid, and beyond.
  float strength(const Vec3& point) const {
    const Vec3 away = point - centre;
    const Vec3 scaled{away.x / radii.x, away.y / radii.y, away.z / radii.z};
    const float inside = max(1 - dot(scaled, scaled), 0.0f);
    return inside * inside * inside;
  }
};

constexpr Vec3 ball(float radius) { return {radius, radius, radius}; }

// What was described for the left (`side` 1), on the given side.
constexpr Vec3 on_side(const Vec3& left, float side) {
  return {side < 0 ? -left.x : left.x, left.y, left.z};
}
constexpr Brush on_side(const Brush& left, float side) {
  return {on_side(left.centre, side), left.radii, on_side(left.move, side)};
}

Region paint_region(const std::vector<float>& positions, const Brush& brush);
BlendTarget paint_target(const std::vector<float>& positions, const Brush& brush);
// Consecutive vertices, at full weight.
Region solid_region(std::uint32_t first, std::uint32_t count);

}  // namespace rigscale
