// Turns motion that can be evaluated at any time into linear keys.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "rigs/import/model/model.h"

namespace rigscale::asset {

// A translation or scale, a quaternion, or one morph weight, in its first components.
using Sample = std::array<float, 4>;

// Keys `value_at` at `times_s`, in any order, and wherever between them a straight line or a slerp
// would stray from it by more than 3e-5 of its size. There must be at least one time.
Track bake(std::uint32_t node, Channel channel, std::vector<double> times_s,
           const std::function<Sample(double)>& value_at);

}  // namespace rigscale::asset
