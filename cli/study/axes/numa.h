// What other parts of a sweep need from the --numa axis.
#pragma once

#include "cli/study/settings.h"
#include "probes/memory/numa_plan.h"

namespace rigscale::cli {

// Planning again for the placement that this gives changes nothing, so the child and the bandwidth
// test arrive at the parent's plan.
probes::Maybe<probes::NumaPlan> plan_memory(const probes::Topology& topology,
                                            const Settings& settings,
                                            const probes::Placement& placement);

}  // namespace rigscale::cli
