// Lays out a primitive's vertices for evaluation.
#pragma once

#include <cstdint>

#include "rigs/import/model/model.h"

namespace rigscale::asset {

struct ArrangedPrimitive {
  Primitive primitive;
  IndexArray source_index;  // as in Topology
};

// The count after --resolution: rounded, and at least one.
double scaled_count(std::uint32_t vertices, double resolution);

// Puts skinned vertices in the order that skins quickest, then repeats or thins the vertices evenly
// to `count`. A copy keeps its weights and morph offsets, and no triangle uses it. Triangles that
// lose a corner are dropped.
ArrangedPrimitive arrange_vertices(const Primitive& primitive, std::uint32_t count);

}  // namespace rigscale::asset
