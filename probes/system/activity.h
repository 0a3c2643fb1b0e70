// What the CPUs have been doing, from /proc/stat: tells a quiet machine from a busy one.
#pragma once

#include <chrono>
#include <vector>

#include "probes/system/maybe.h"
#include "probes/system/sysroot.h"

namespace rigscale::probes {

// Totals since boot, in steps of one clock tick (usually 10 ms); subtract two readings.
struct CpuTimes {
  double busy_ms = 0;
  double idle_ms = 0;
  double steal_ms = 0;  // taken by the hypervisor
};

// Summed over `cpus` (OS numbers).
Maybe<CpuTimes> read_cpu_times(const Sysroot& root, const std::vector<int>& cpus);

// How many of `cpus` other work keeps busy, on average, while the caller sleeps for `window`.
Maybe<double> busy_cpus(const std::vector<int>& cpus,
                        std::chrono::milliseconds window = std::chrono::milliseconds(200));

}  // namespace rigscale::probes
