// Seeded graphs that mix every way in which the engine treats a node: light ones in lanes and
// stacks, heavy ones, ones that split themselves, and fused deformers.
#pragma once

#include <cstdint>

#include "engine/graph/graph.h"

namespace rigscale::test {

// The same few motifs are repeated, so that like nodes meet in lanes. Some nodes feed no output.
Graph make_random_rig(std::uint64_t seed, std::uint32_t motifs);

}  // namespace rigscale::test
