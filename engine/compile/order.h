// Orders the items of each cluster so that like ones come together and can share vector lanes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/adjacency.h"

namespace rigscale {

// Items and clusters are numbered in topological order. Returns all items, cluster by cluster and
// each after its inputs, with those of one pattern in runs that fill `width` lanes where possible.
std::vector<std::uint32_t> order_for_lanes(const Adjacency& predecessors,
                                           const Adjacency& successors,
                                           std::span<const std::uint32_t> cluster_of,
                                           std::span<const std::uint32_t> pattern_of,
                                           std::uint32_t width);

}  // namespace rigscale
