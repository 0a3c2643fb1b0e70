// The facts that identify a machine in a result. What cannot be read is left empty.
#pragma once

#include <optional>
#include <string>

#include "probes/system/sysroot.h"

namespace rigscale::probes {

struct Host {
  std::optional<std::string> hostname;
  std::optional<std::string> kernel;
  std::optional<std::string> hypervisor;  // empty on bare metal
  std::optional<double> memory_mb;
  std::optional<double> cpu_quota;  // in CPUs; empty if there is no limit
};

// Takes nothing from this machine unless `root` is this machine.
Host describe_host(const Sysroot& root = {});

}  // namespace rigscale::probes
