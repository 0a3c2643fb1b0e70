// The parent's dealings with the machine, for the length of one sweep.
#pragma once

#include "cli/io/console.h"
#include "cli/study/study.h"

namespace rigscale::cli {

class Hardware {
 public:
  // Not made for a dry run. It may add to the study's warnings.
  explicit Hardware(Study& study);

  // After the last run, unless the sweep was interrupted.
  void finish(Study& study);
};

// Sets `observed`, `counters`, `clock_ghz` and `bandwidth` in a point's JSON, from its runs'
// probes.
void add_hardware_figures(const Study& study, const Point& point, Json& json);

}  // namespace rigscale::cli
