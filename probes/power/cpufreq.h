// Finds the kernel's frequency policies, each of which governs one or more CPUs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/system/maybe.h"
#include "probes/system/sysroot.h"

namespace rigscale::probes {

// The file `name` of each policy that has it and has a CPU online. (The others answer EBUSY.)
std::vector<std::string> policy_files(const Sysroot& root, const std::string& name);

// What those files hold: their one value, "mixed", or empty if there are none.
std::optional<std::string> policy_value(const Sysroot& root, const std::string& name);

// Why this machine has no control of `what` ("turbo", "power"), and what to do about it.
Unavailable no_frequency_control(const Sysroot& root, const std::string& what);

}  // namespace rigscale::probes
