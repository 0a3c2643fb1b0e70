// A core's clock as others wake, and the cost of data that changes cores. Clocks are estimated as
// in counters/clock.h.
#pragma once

#include <chrono>
#include <set>
#include <vector>

#include "probes/system/figure.h"
#include "probes/system/maybe.h"
#include "probes/topology/topology.h"

namespace rigscale::probes {

struct ActiveClock {
  int cores = 0;
  Figure ghz;  // the mean over those cores
};

// With one thread on each of that many scattered cores, for `time_each`. A count beyond the cores
// stands for all of them.
Maybe<std::vector<ActiveClock>> measure_clock_by_cores(const Topology& topology,
                                                       const std::set<int>& counts,
                                                       std::chrono::microseconds time_each);

// How much longer a core takes over each cache line of a few megabytes when another core changed
// them last, rather than itself. It is small if the two share their last cache, which the topology
// of a virtual machine does not tell.
Maybe<double> measure_line_handover_ns(const Topology& topology);

}  // namespace rigscale::probes
