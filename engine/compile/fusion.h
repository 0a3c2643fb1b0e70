// Finds the chains whose inner values need never reach memory: stacks and runs (see program.h).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace rigscale {

// For each node, the reader that it is fused to, or kNoNode. `per_vertex` flags the nodes whose
// kernels say so. Fusion is optional: any of these links may be cut.
std::vector<NodeId> find_fusions(const Graph& graph, const std::vector<bool>& per_vertex);

}  // namespace rigscale
