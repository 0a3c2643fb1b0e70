// What a native rig's graph must pass besides validate(). Both throw BadFile.
#pragma once

#include "engine/graph/graph.h"
#include "rigs/import/limits.h"

namespace rigscale::native {

// Every index in an output's Topology is one of its vertices.
void check_topology(const Graph& graph);

// Charges for the kernels and values of one character. A short file can ask for a great deal, with
// many nodes on one large mesh, so this comes before anything that reads each node's arrays.
void charge_evaluation(const Graph& graph, MemoryBudget& memory);

}  // namespace rigscale::native
