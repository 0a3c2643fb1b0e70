// What the child observes of the machine during one run. hardware.h merges the runs' findings.
#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "cli/study/protocol.h"
#include "probes/system/maybe.h"

namespace rigscale::cli {

struct TimedFrames {
  int count = 0;
  double wall_s = 0;           // idle time between paced frames included
  double busy_s = 0;           // the sum of the frames' times
  double bytes_per_frame = 0;  // declared by the kernels
};

class RunProbes {
 public:
  // Made after the axes are applied, while the process has one thread and no rig.
  explicit RunProbes(const RunRequest& request) : request_(request) {}

  // On each thread, as it takes a slot of the pool.
  void thread_entry(int slot);

  // These bracket the timed frames. `extra_frame` evaluates one more, paced and untimed, and tells
  // the parent that the run is alive. Unavailable if a setting did not hold.
  void before_frames();
  probes::Outcome after_frames(const TimedFrames& frames, const std::function<void()>& extra_frame);

  // Becomes Run::probes.
  Json findings() const;

 private:
  const RunRequest& request_;
  std::mutex mutex_;
  std::set<int> cpus_;
  std::string refusal_;
};

}  // namespace rigscale::cli
