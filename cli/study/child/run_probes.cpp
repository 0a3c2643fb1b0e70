#include "cli/study/child/run_probes.h"

#include <nlohmann/json.hpp>

#include "probes/affinity/pinning.h"

namespace rigscale::cli {

void RunProbes::thread_entry(int slot) {
  const std::scoped_lock lock(mutex_);
  if (request_.pinned) {
    const probes::Outcome pinned = probes::pin_this_thread({request_.cpus.at(slot)});
    if (!pinned) refusal_ = pinned.reason();
  }
  for (int cpu : probes::allowed_cpus()) cpus_.insert(cpu);
}

void RunProbes::before_frames() {}

probes::Outcome RunProbes::after_frames(const TimedFrames& /*frames*/,
                                        const std::function<void()>& /*extra_frame*/) {
  const std::scoped_lock lock(mutex_);
  if (!refusal_.empty()) return probes::Unavailable{refusal_};
  return probes::Done{};
}

Json RunProbes::findings() const { return {{"cpus", cpus_}}; }

}  // namespace rigscale::cli
