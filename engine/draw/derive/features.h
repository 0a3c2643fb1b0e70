// What sets one batch of draws apart from another, and the layout of a vertex.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engine/math/math.h"

namespace rigscale::draw {

using Features = std::uint32_t;

enum Feature : Features {
  // With none of these three, triangles.
  kLines = 1 << 0,
  kPoints = 1 << 1,
  kPatches = 1 << 2,
  // A vertex is a position and then those of these that it has, in this order. The normal of a
  // curve is its tangent.
  kNormals = 1 << 3,
  kColors = 1 << 4,
  kUvs = 1 << 5,
  // These are found through the drawing coordinate: see surface.h.
  kFaceColors = 1 << 6,
  kCornerNormals = 1 << 7,
  kCornerColors = 1 << 8,
  kCornerUvs = 1 << 9,
  kTexture = 1 << 10,
  kPtex = 1 << 11,
  // The rest need no shader of their own.
  kClosed = 1 << 12,
  kStreamed = 1 << 13,  // it lies in the heap that has the budget
  kBaked = 1 << 14,     // it is in world space, with indices that need no base vertex
};

inline constexpr Features kKinds = kLines | kPoints | kPatches;
inline constexpr Features kPerFace = kFaceColors | kCornerNormals | kCornerColors | kCornerUvs;
inline constexpr Features kShaderFeatures = kClosed - 1;

constexpr bool has(Features features, Features any) { return (features & any) != 0; }

// In words of four bytes.
constexpr std::uint32_t color_offset(Features features) { return has(features, kNormals) ? 6 : 3; }
constexpr std::uint32_t uv_offset(Features features) {
  return color_offset(features) + (has(features, kColors) ? 1 : 0);
}
constexpr std::uint32_t vertex_words(Features features) {
  return uv_offset(features) + (has(features, kUvs) ? 2 : 0);
}

// Twenty control points, and one vertex that describes the patch: see subdivide.h.
inline constexpr std::uint32_t kPatchIndices = 21;

constexpr std::uint32_t primitive_indices(Features features) {
  if (has(features, kPatches)) return kPatchIndices;
  if (has(features, kPoints)) return 1;
  return has(features, kLines) ? 2 : 3;
}

// Shaders work on square roots of linear colours, which are near enough to sRGB and multiply as
// linear ones do. Red is the low byte.
inline std::uint32_t pack_color(const Vec3& linear) {
  const auto channel = [](float value) {
    const float root = value > 0 ? std::sqrt(std::min(value, 1.0f)) : 0;
    return (static_cast<std::uint32_t>(root * 510) + 1) / 2;
  };
  return channel(linear.x) | channel(linear.y) << 8 | channel(linear.z) << 16;
}
inline constexpr std::uint32_t kWhite = 0xffffff;

}  // namespace rigscale::draw
