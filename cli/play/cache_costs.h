// What a pose cache is weighed against, measured in the same process as the cache itself.
#pragma once

#include <functional>

#include "cli/study/child/performance.h"

namespace rigscale::cli {

// Medians over a few frames, each for all characters.
struct FrameCosts {
  double full_ms = 0;  // evaluating it with no cache
  double copy_ms = 0;  // memcpy of its visible outputs, just evaluated, to memory that is resident
  double pose_ms = 0;  // of the caller's `find_keys`
  std::size_t frame_bytes = 0;
};

// Restarts the performance and plays it. `find_keys` may be empty.
FrameCosts measure_costs(const Stage& stage, Performance& performance,
                         const std::function<void(std::uint64_t frame)>& find_keys,
                         const std::function<void()>& heartbeat);

}  // namespace rigscale::cli
