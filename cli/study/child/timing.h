// The timed part of a run.
#pragma once

#include <functional>

#include "cli/study/child/frame_loop.h"
#include "cli/study/child/run_probes.h"

namespace rigscale::cli {

// Unavailable, with the finished reason for skipping, unless all the threads have started.
probes::Outcome check_threads(const Stage& stage, const RunSetup& setup);

// Warms up, and fills in the run's frames. `bracket` is called just before and after the timed
// ones. Unavailable if a setting did not hold.
probes::Outcome time_frames(const RunRequest& request, FrameLoop& loop, RunProbes& probes, Run& run,
                            const std::function<void(bool starting)>& bracket = {});

}  // namespace rigscale::cli
