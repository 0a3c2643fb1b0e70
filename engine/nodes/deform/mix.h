// Blends the results of two deformers, as Maya blends linear and dual-quaternion skinning.
#pragma once

#include <string>

#include "engine/graph/graph.h"

namespace rigscale {

// Takes each point its own share of the way from `from` to `to`. Both are points of the same count,
// without normals.
Ref add_mix_points(Graph& graph, std::string name, Ref from, Ref to, FloatArray shares);

}  // namespace rigscale
