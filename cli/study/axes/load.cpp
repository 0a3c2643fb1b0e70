// --load: busy background processes, free to run on any CPU that the sweep may use.
#include <stdexcept>

#include "cli/study/axes/axis.h"
#include "probes/affinity/pinning.h"
#include "probes/load/background_load.h"
#include "probes/system/text.h"

namespace rigscale::cli {
namespace {

constexpr int kMostProcesses = 1024;

// They are not kept to the point's own CPUs: a CPU that it spares is there for them to take.
Outcome before_run(Point& point, Launch& launch) {
  const auto processes = static_cast<int>(number_setting(point.settings, "load"));
  if (processes == 0) return Done{};
  std::vector<probes::CpuId> cpus = probes::allowed_cpus();
  if (const auto& named = launch.spec.cpus) {
    std::erase_if(cpus, [&](probes::CpuId cpu) { return !probes::contains(*named, cpu); });
  }
  try {
    launch.guards.push_back(std::make_shared<probes::BackgroundLoad>(processes, cpus));
  } catch (const std::runtime_error& error) {
    return Unavailable{std::string(error.what()) + ". Ask for fewer, or raise `ulimit -u -n`."};
  }
  return Done{};
}

}  // namespace

Axis load_axis() {
  return {.name = "load",
          .help = "Busy background processes",
          .default_value = "0",
          .numeric = true,
          .parse = whole_numbers(0, kMostProcesses),
          .before_run = before_run};
}

}  // namespace rigscale::cli
