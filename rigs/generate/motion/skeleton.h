// The animator's controls and the bones that they pose: an FK body, a spline spine and IK limbs.
#pragma once

#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "rigs/generate/anatomy.h"

namespace rigscale {

// The world matrix of each bone. With `light`, every bone is plain FK. A bone's FK control is
// named like "index_1_l.rotate".
std::vector<Ref> add_skeleton(Graph& graph, const Anatomy& anatomy, bool light);

// Marks a node as a control, and returns it.
Ref as_control(Graph& graph, Ref node);

}  // namespace rigscale
