// What the other threads were doing during each span of a traced frame.
#pragma once

#include <span>
#include <vector>

#include "engine/eval/tracer.h"

namespace rigscale {

// For each span, the thread time that went unused while it ran. What is unused at one moment is
// shared equally among the spans running then. Waiting for a lock is not running.
std::vector<double> idle_us_during(const TracedFrame& frame, int threads);

// The time that spans ran while another ran on another hardware thread of the same core.
// `core_of_cpu` is indexed by the OS's numbers; a negative or missing entry has a core to itself.
double beside_sibling_us(const TracedFrame& frame, std::span<const int> core_of_cpu);

}  // namespace rigscale
