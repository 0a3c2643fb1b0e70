// Pins threads of this process to CPUs and confirms that the kernel agreed.
#pragma once

#include <sys/types.h>

#include <vector>

#include "probes/system/maybe.h"
#include "probes/topology/topology.h"

namespace rigscale::probes {

// The online CPUs that a thread may run on, sorted. 0 is the calling thread.
std::vector<CpuId> allowed_cpus(pid_t thread = 0);

// Confines the calling thread, and those it starts later, to `cpus`. The kernel silently drops
// CPUs that are offline or outside the cpuset, so the mask is read back and must match.
Outcome pin_this_thread(const std::vector<CpuId>& cpus);

// Brings a thread back to `cpus` if it may run on any other, as a library's own thread may.
void confine_thread(pid_t thread, const std::vector<CpuId>& cpus);

}  // namespace rigscale::probes
