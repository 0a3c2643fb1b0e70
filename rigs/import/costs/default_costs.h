// What a node is taken to cost when nothing says. docs/cost-graphs.md lists the same table.
#pragma once

#include <string_view>

#include "rigs/import/costs/cost_graph.h"

namespace rigscale::costs {

struct DefaultCost {
  float cost_us;
  bool parallel = false;  // the application splits such a node over its threads
};

// By Blender's operation or Maya's node type, in any case.
DefaultCost default_cost(std::string_view type);

// Gives the node the default for its type, and marks its cost as assumed.
void assume_cost(CostNode& node);

}  // namespace rigscale::costs
