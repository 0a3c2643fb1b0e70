// The formats that give a graph's shape and costs. Each reader takes UTF-8 without a byte-order
// mark, gives unique names, and throws BadFile. Only JSON and plain DOT can leave a cycle.
#pragma once

#include <string_view>

#include "rigs/import/costs/cost_graph.h"
#include "rigs/import/limits.h"

namespace rigscale::costs {

// What a node takes from reading to evaluating, for the memory budget.
inline constexpr double kBytesPerNode = 800;

CostGraph read_cost_graph_json(std::string_view text, MemoryBudget& memory);
CostGraph read_maya_ascii(std::string_view text, MemoryBudget& memory);
CostGraph read_maya_evaluation_graph(std::string_view text, MemoryBudget& memory);

// Any DOT, Blender's dump included. It runs Graphviz's parser, which has global state and may
// crash, in this process.
CostGraph read_dot(std::string_view text, bool reverse_edges);

}  // namespace rigscale::costs
