// The `particles` preset, after the Hydra talk's particulate: a disc of grains of 84 triangles
// each, with a camera that orbits within it.
//
// As in real dust, most grains are fine and a few are coarse: the share that is larger than a size
// falls with that size to the power of 1.5. More grains are finer ones, so the disc looks alike.
#pragma once

#include <memory>

#include "scenes/set.h"

namespace rigscale::scenes {

inline constexpr std::uint32_t kDefaultParticles = 100'000;

std::unique_ptr<Set> make_particles(std::uint32_t instances, std::uint64_t seed);

}  // namespace rigscale::scenes
