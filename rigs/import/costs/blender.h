// Blender's dependency graph, as Depsgraph.debug_relations_graphviz writes it.
#pragma once

#include "rigs/import/costs/cost_graph.h"
#include "rigs/import/costs/dot_file.h"

namespace rigscale::costs {

bool is_blender_dump(const DotFile& file);

// One node for each operation. The time source is not a node: those that read it are `animated`.
CostGraph read_blender_dump(const DotFile& file);

}  // namespace rigscale::costs
