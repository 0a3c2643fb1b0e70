// What schedulers call, in place of their own loops, for a frame that has a tap. See tracer.h.
#pragma once

#include <memory>
#include <span>

#include "engine/eval/run_node.h"
#include "engine/eval/safety.h"

namespace rigscale {

class Steps;

// Unless there is only one, `nodes` must belong to a plan that has been given to keep_plan.
void run_traced(const Frame& frame, const SafetyLocks& locks, std::span<const std::uint32_t> nodes);
void run_traced(const Frame& frame, const SafetyLocks& locks, const Steps& steps,
                std::uint32_t begin, std::uint32_t end);

// Spans point into the plan that they ran, which must not leave with the scheduler's cache.
void keep_plan(TraceTap& tap, const std::shared_ptr<const void>& plan);

}  // namespace rigscale
