// The last step of compiling: gives each value its place, and writes the records that kernels read.
#pragma once

#include <span>

#include "engine/compile/program.h"

namespace rigscale {

// `program` has its nodes, operations, kernels and graph_node. Fills in everything that holds an
// offset. `fused_to` is by graph id, as find_fusions gives it.
void lay_out(Program& program, const Graph& graph, std::span<const NodeId> fused_to,
             const KernelOptions& options);

// Throws a GraphError if one character would need more floats than 32-bit offsets can reach.
void check_value_floats(std::size_t floats);

}  // namespace rigscale
