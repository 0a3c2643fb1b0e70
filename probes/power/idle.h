// The idle states that the kernel offers, and how often heat has slowed the processor.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/system/sysroot.h"

namespace rigscale::probes {

struct IdleState {
  std::string name;
  std::optional<double> latency_us;  // to leave it
  bool enabled = false;              // on any CPU
};

// Shallowest first. Empty where the kernel says that it has no idle driver; no value where it does
// not say.
std::optional<std::vector<IdleState>> read_idle_states(const Sysroot& root);

// Since boot, on the CPU or package that has had the most.
struct ThermalThrottling {
  double events = 0;
  std::optional<double> time_ms;
};

// Only Intel processors keep these counts.
std::optional<ThermalThrottling> read_thermal_throttling(const Sysroot& root);

}  // namespace rigscale::probes
