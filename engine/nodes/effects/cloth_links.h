// The distance constraints of a cloth.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/graph/graph.h"

namespace rigscale {

struct Link {
  std::uint32_t a, b;  // vertices
  float length;
  float compliance;
  float a_mobility, b_mobility;  // inverse masses: 0 if pinned, or else 1
};

// Links of which no two share a vertex, so that they can be projected in any order or all at once.
using LinkBatch = std::vector<Link>;

// One link for each edge, against stretching, and one across each edge that two triangles share,
// against bending. Reads the node's arrays "positions", "triangles" and "slack".
std::vector<LinkBatch> cloth_links(const NodeView& cloth, float stretch_compliance,
                                   float bend_compliance);

}  // namespace rigscale
