// The neighbours of each vertex of a triangle mesh, in order around it.
#pragma once

#include <cstdint>
#include <span>

#include "engine/graph/adjacency.h"

namespace rigscale {

// Row v is a closed walk of at least two entries. Each two consecutive entries, the last and first
// included, either make one of v's triangles with it, wound as given, or include v itself and so
// enclose nothing: that is how the walk crosses a border, or passes from one fan to another.
// It begins with a triangle if v has one. Triangles that repeat a vertex are left out.
Adjacency vertex_rings(std::span<const std::uint32_t> triangles, std::uint32_t vertices);

}  // namespace rigscale
