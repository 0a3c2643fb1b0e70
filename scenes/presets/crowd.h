// A crowd: instances of one walker's point cache, in a few phases and many colours.
#pragma once

#include <memory>

#include "scenes/set.h"

namespace rigscale::scenes {

inline constexpr std::uint32_t kCrowdFrames = 72;

// The walker is the `biped` preset with about `vertices`, less what is too small to see.
std::unique_ptr<Set> make_crowd(std::uint32_t instances, std::uint32_t vertices,
                                std::uint64_t seed);

}  // namespace rigscale::scenes
