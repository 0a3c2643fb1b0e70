// Checks a graph once, so that nothing after it has to.
#pragma once

#include <vector>

#include "engine/graph/graph.h"

namespace rigscale {

// Every node after its inputs, and otherwise close to the order they were added in. Throws a
// GraphError for a dangling or mistyped edge, a wrong number of inputs or parameters, a number
// that is not finite, anything that a node's type rejects, or a cycle, which the message spells
// out.
std::vector<NodeId> validate(const Graph& graph);

}  // namespace rigscale
