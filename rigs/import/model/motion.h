// Chooses what moves a model: one of its animations, seeded motion, or nothing.
#pragma once

#include <cstddef>
#include <vector>

#include "rigs/import/model/hierarchy.h"

namespace rigscale::asset {

// In a hierarchy with more nodes than this, seeded motion moves only this many, and a node that
// nothing moves is one fixed matrix rather than three controls and a transform.
inline constexpr std::size_t kMostControlledNodes = 100'000;

// Returns the tracks to play, and fills in everything that `rig` says about its motion. Throws
// BadFile if the options name an animation that the model lacks.
std::vector<Track> choose_motion(const Model& model, const Hierarchy& hierarchy,
                                 const LoadOptions& options, MemoryBudget& memory, Rig& rig);

}  // namespace rigscale::asset
