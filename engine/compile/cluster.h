// Divides a graph into clusters: pieces big enough to be worth a task, which leave the critical
// path as short as the threads can use. docs/architecture.md describes the method.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/adjacency.h"

namespace rigscale {

// About 20 us makes a task's overhead, under 1 us, negligible and keeps its values in the L2 cache.
inline constexpr double kClusterNs = 20'000;

struct Effort {
  double cost_ns = 0;
  bool parallel = false;  // it splits itself over the threads
  bool alone = false;     // it must have a cluster to itself
};

// Nodes are numbered in topological order. Returns each node's cluster; clusters are numbered
// from 0 without gaps, also in topological order. Takes O(n log n) time.
std::vector<std::uint32_t> find_clusters(const Adjacency& predecessors, const Adjacency& successors,
                                         std::span<const Effort> work, int threads);

}  // namespace rigscale
