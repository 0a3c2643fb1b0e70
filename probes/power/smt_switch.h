// The kernel's switch for simultaneous multithreading, which takes sibling CPUs offline.
#pragma once

#include <optional>
#include <string>

#include "probes/power/system_changes.h"

namespace rigscale::probes {

struct SmtState {
  // "on", "off", "forceoff", "notsupported", "notimplemented" or a number of threads per core.
  std::optional<std::string> control;
  std::optional<bool> active;  // whether any core has two CPUs online
};

SmtState read_smt(const Sysroot& root);

// Unavailable unless this process can use the switch and put everything back afterwards.
Outcome check_smt_switch(const Sysroot& root);

Outcome set_smt(SystemChanges& changes, bool on);

}  // namespace rigscale::probes
