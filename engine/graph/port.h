// The types of value that flow along edges, and how each lies in memory. Every value is floats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "engine/math/math.h"

namespace rigscale {

enum class PortType : std::uint8_t {
  scalar,
  vec3,      // x, y, z and an unused fourth float
  quat,      // x, y, z, w
  matrix,    // an Affine
  scalars,   // Shape::count floats
  matrices,  // Shape::count Affines
  points,    // Shape::count vertices, in blocks
};

struct Port {
  std::string name;
  PortType type;
};

// The size of a node's array outputs.
struct Shape {
  std::uint32_t count = 0;
  bool normals = false;  // points carry a normal each

  bool operator==(const Shape&) const = default;
};

// Points lie in blocks of 16 vertices: 16 x, 16 y, 16 z, then the same for normals if there are
// any. Blocks are 64-byte aligned. Kernels may write any finite value to the last block's spare
// lanes. A tile is the run of blocks that per-vertex deformers pass along while it is in cache.
inline constexpr std::uint32_t kBlockVertices = 16;
inline constexpr std::uint32_t kTileBlocks = 64;
inline constexpr std::uint32_t kTileVertices = kBlockVertices * kTileBlocks;

constexpr std::uint32_t block_count(Shape shape) {
  return (std::uint64_t{shape.count} + kBlockVertices - 1) / kBlockVertices;
}
constexpr std::uint32_t tile_count(Shape shape) {
  return (block_count(shape) + kTileBlocks - 1) / kTileBlocks;
}
constexpr std::size_t block_floats(Shape shape) { return kBlockVertices * (shape.normals ? 6 : 3); }

// Where a vertex's x is. Its y, z and normal follow at steps of kBlockVertices.
constexpr std::size_t vertex_offset(Shape shape, std::uint32_t vertex) {
  return vertex / kBlockVertices * block_floats(shape) + vertex % kBlockVertices;
}
inline Vec3 position_of(const float* points, Shape shape, std::uint32_t vertex) {
  const float* x = points + vertex_offset(shape, vertex);
  return {x[0], x[kBlockVertices], x[2 * kBlockVertices]};
}
inline Vec3 normal_of(const float* points, Shape shape, std::uint32_t vertex) {
  return position_of(points + 3 * kBlockVertices, shape, vertex);
}

constexpr bool is_array(PortType type) { return type >= PortType::scalars; }

// The floats that a value occupies, padding included.
constexpr std::size_t port_floats(PortType type, Shape shape) {
  switch (type) {
    case PortType::scalar:
      return 1;
    case PortType::vec3:
    case PortType::quat:
      return 4;
    case PortType::matrix:
      return 12;
    case PortType::scalars:
      return shape.count;
    case PortType::matrices:
      return std::size_t{12} * shape.count;
    case PortType::points:
      return block_count(shape) * block_floats(shape);
  }
  return 0;
}

// The floats of a value that mean something, for every type but points.
constexpr std::size_t used_floats(PortType type, Shape shape) {
  return type == PortType::vec3 ? 3 : port_floats(type, shape);
}

constexpr std::string_view name_of(PortType type) {
  constexpr std::array kNames{"scalar", "vec3", "quat", "matrix", "scalars", "matrices", "points"};
  return kNames[static_cast<std::size_t>(type)];
}

}  // namespace rigscale
