// Reads and switches turbo: intel_pstate's no_turbo, or the boost files of acpi-cpufreq,
// amd-pstate and cppc_cpufreq.
#pragma once

#include <string>
#include <vector>

#include "probes/power/system_changes.h"

namespace rigscale::probes {

struct Turbo {
  std::string state;               // "on", "off", or "mixed" if the policies differ
  std::vector<std::string> files;  // those that control it; never empty
};

Maybe<Turbo> read_turbo(const Sysroot& root);

Outcome set_turbo(SystemChanges& changes, bool on);

}  // namespace rigscale::probes
