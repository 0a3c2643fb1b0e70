// What one core delivers: its clock after a rest, and the worth of its second thread.
// Clocks are estimated as in counters/clock.h.
#pragma once

#include <string>
#include <vector>

#include "probes/counters/clock.h"
#include "probes/measure/pace.h"
#include "probes/system/figure.h"

namespace rigscale::probes {

struct ClockRamp {
  double idle_ms = 0;
  double full_ghz = 0;
  // From waking to the first moment at 95% of the full clock that lasts. 0 if it starts there.
  double time_to_full_us = 0;
  std::vector<ClockSample> trace;  // medians over windows that double in length
};

// `samples` come from any number of wake-ups, and are not empty.
ClockRamp summarize_ramp(const std::vector<ClockSample>& samples);

Maybe<ClockRamp> measure_clock_ramp(const Topology& topology, const Pace& pace);

struct SmtYield {
  std::string kernel;
  Figure ratio;  // the work of two threads over that of one
};

// The two CPUs of the first core that has two.
Maybe<std::vector<CpuId>> find_siblings(const Topology& topology);

// The first kernel, "mixed", is the one most like a rig's motion nodes.
Maybe<std::vector<SmtYield>> measure_pair_yield(const std::vector<CpuId>& pair, const Pace& pace);

}  // namespace rigscale::probes
