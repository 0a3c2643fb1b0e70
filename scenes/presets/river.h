// A river between wooded banks. Its water is meshed anew in each frame, as a fluid's is: the
// shoreline, the diagonals, the spray and the foam all change.
#pragma once

#include <memory>

#include "scenes/set.h"

namespace rigscale::scenes {

// The water has within a few percent of `triangles`, and its motion repeats after `frames`.
std::unique_ptr<Set> make_river(std::uint32_t triangles, std::uint32_t frames, std::uint64_t seed);

}  // namespace rigscale::scenes
