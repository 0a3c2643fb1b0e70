// The points of a sweep: the product of its rigs and axes, each planned for the machine.
#pragma once

#include <vector>

#include "cli/study/study.h"

namespace rigscale::cli {

inline constexpr std::size_t kMostPoints = 10'000;

// In the order of the rigs, then of each axis's values, with the thread count changing fastest.
// Each is planned or skipped. Throws std::invalid_argument past kMostPoints.
std::vector<Point> plan_points(const SweepSpec& spec, const Machine& machine);

}  // namespace rigscale::cli
