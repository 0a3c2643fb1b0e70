// Merges what the probes found in each run of a point into that point's figures.
#pragma once

#include "cli/io/console.h"
#include "cli/study/study.h"

namespace rigscale::cli {

// Adds to a run's probes the settings that are in force, so call it before they are undone.
void record_settings(const Machine& machine, Run& run);

// Sets `cpu_kinds` and `memory_nodes` in a point's JSON and, if it was measured, `observed`,
// `counters`, `clock_ghz` and `bandwidth`.
void add_hardware_figures(const Point& point, Json& json);

// Warnings about what disturbed the measured points: CPU quota and steal time.
std::vector<std::string> disturbance_warnings(const Study& study);

}  // namespace rigscale::cli
