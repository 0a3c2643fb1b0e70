// Refines a shape with OpenSubdiv, into stencils and the primitives over their results.
#pragma once

#include "engine/draw/derive/shape.h"

namespace rigscale::draw {

// A patch's last index names a vertex of its own, whose x is the patch's number and whose y is its
// Shape::patch_bits: four bits of boundary edges, four of edges that meet two finer patches, and
// this one. So no shader needs gl_PrimitiveID, which Mesa's software driver gets wrong for patches.
inline constexpr std::uint32_t kGregoryBit = 1 << 8;

// The level is lowered, even to none, to keep a mesh within about this many quads or patches.
inline constexpr std::uint64_t kMostRefinedQuads = 4'400'000, kMostPatches = 1'000'000;

// Catmull-Clark, into triangles or for Subdiv::adaptive into patches.
void subdivide(Shape& shape, const ShapeRecipe& recipe);

// One bilinear step, which moves nothing.
void split_into_quads(Shape& shape);

}  // namespace rigscale::draw
