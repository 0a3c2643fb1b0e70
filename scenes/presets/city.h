// The `city` preset, after the set of The Blue Umbrella: blocks of buildings, dressed with props
// from a library. Every part is a mesh of its own, with about 107 triangles on average.
#pragma once

#include <memory>

#include "scenes/set.h"

namespace rigscale::scenes {

inline constexpr std::uint32_t kDefaultCityMeshes = 100'000;

std::unique_ptr<Set> make_city(std::uint32_t meshes, std::uint64_t seed);

}  // namespace rigscale::scenes
