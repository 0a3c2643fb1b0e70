// Power modes: what each means for the machine's frequency driver, and how to put it in force.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "probes/power/system_changes.h"

namespace rigscale::probes {

enum class PowerMode : uint8_t {
  kPerformance,  // top clock, shallow idle
  kBalanced,     // the clock follows the load
  kPowersave,    // the driver's most frugal setting
};

struct PowerSettings {
  std::string governor;
  std::optional<std::string> preference;  // empty if the driver has no energy preference
  std::optional<int> idle_latency_us;     // empty to leave idle states alone
  bool holds_lowest_clock = false;        // the generic powersave governor never raises it
  std::vector<std::string> files;         // those that hold the governor and the preference
  bool in_force = false;                  // the governor and the preference are set already
};

// Changes nothing.
Maybe<PowerSettings> plan_power(const Sysroot& root, PowerMode mode);

// Sets the governor and the preference of every policy.
Outcome set_power(SystemChanges& changes, const PowerSettings& settings);

// Keeps all CPUs out of idle states that take longer to leave, until the descriptor is closed. It
// needs no journal: the kernel drops the request when the process ends.
Maybe<Descriptor> limit_idle_latency(const Sysroot& root, int latency_us);

}  // namespace rigscale::probes
