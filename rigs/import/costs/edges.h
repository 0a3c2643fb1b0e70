// Repairs to a cost graph's edges. Neither recurses, so a graph may be of any depth.
#pragma once

#include <cstdint>
#include <vector>

#include "rigs/import/costs/cost_graph.h"

namespace rigscale::costs {

// Keeps the first of each node's repeated inputs.
void merge_repeated_inputs(CostGraph& graph);

using NodeGroups = std::vector<std::vector<std::uint32_t>>;

// Makes a serial unit of each set of nodes that depend on each other, and of each of `clusters`;
// sets that overlap or would form a loop become one. A unit's members stay nodes, and run one after
// another in file order: the first waits for all that any of them reads, and their readers wait for
// the last. A node's edge to itself is dropped. The cycles are counted and reported.
void collapse_cycles(CostGraph& graph, const NodeGroups& clusters = {});

}  // namespace rigscale::costs
