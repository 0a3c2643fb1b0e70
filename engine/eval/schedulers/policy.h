// When the compiled scheduler uses threads between nodes. The model (engine/model) asks too.
#pragma once

#include <algorithm>

namespace rigscale {

// What threading a frame costs in waking, handing over and cold caches, and what each task adds.
inline constexpr double kFrameOverheadNs = 6'000, kTaskOverheadNs = 150;

// From the compiler's estimates, over all characters. `critical_ns` has every node on one thread.
inline bool threading_pays(double work_ns, double critical_ns, double tasks, int threads) {
  if (threads == 1 || work_ns < kFrameOverheadNs) return false;
  const double threaded_ns = std::max(critical_ns, (work_ns + tasks * kTaskOverheadNs) / threads);
  return threaded_ns + kFrameOverheadNs < work_ns;
}

}  // namespace rigscale
