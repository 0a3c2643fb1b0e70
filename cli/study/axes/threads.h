// What other commands need from the --threads axis.
#pragma once

#include <set>

#include "cli/study/study.h"

namespace rigscale::cli {

// The counts that `--threads auto` stands for on all of `machine`.
std::set<int> default_thread_counts(const Machine& machine);

}  // namespace rigscale::cli
