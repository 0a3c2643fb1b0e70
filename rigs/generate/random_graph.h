// Irregular graphs of stand-in nodes, for trying schedulers on shapes that no character has.
#pragma once

#include <cstdint>

#include "engine/graph/graph.h"

namespace rigscale {

struct RandomGraphOptions {
  std::uint32_t nodes = 1000;
  std::uint64_t seed = 1;
  float cost_us =
      1;  // the typical node's; one in 16 costs ten times that, and one in 256 a hundred
};

// Chains, forks and joins over short and long distances. Nodes without inputs are controls and
// change every frame; nodes that nothing reads are outputs.
Graph make_random_graph(const RandomGraphOptions& options);

}  // namespace rigscale
