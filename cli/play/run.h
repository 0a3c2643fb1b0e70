// One run of `play`, in the child process. The axes have been applied.
#pragma once

#include "cli/study/child/run_setup.h"
#include "cli/study/protocol.h"

namespace rigscale::cli {

RunReport describe_play(const RunRequest& request, const RunSetup& setup);
RunReport measure_play(const RunRequest& request, const RunSetup& setup);

}  // namespace rigscale::cli
