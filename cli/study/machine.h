// The machine that a sweep is planned for, and how a result names it.
#pragma once

#include "cli/io/console.h"
#include "cli/study/study.h"

namespace rigscale::cli {

// Throws std::invalid_argument for a bad --topology, --sysroot or --cpus.
Machine find_machine(const SweepSpec& spec);

// The `machine` object of a result.
Json machine_json(const Machine& machine);

// The same, with its kinds of cores and its memory nodes.
Json machine_description(const Machine& machine);

// The SMT, turbo and power settings as they are now; null for those that cannot be read.
Json settings_in_force(const probes::Sysroot& root);

}  // namespace rigscale::cli
