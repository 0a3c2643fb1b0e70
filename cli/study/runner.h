// Measures a study's points, each run in a fresh child process, in shuffled rounds.
#pragma once

#include <functional>

#include "cli/study/study.h"

namespace rigscale::cli {

// Calls `save` before the first run and after each. Unless interrupted, it leaves the study
// complete and no point planned.
void run_study(Study& study, const std::function<void()>& save);

// How long a child of `point` may be silent before it counts as hung.
double patience_s(const Study& study, const Point& point);

// Fails each point with a run whose checksum is not the one that most runs of its workload gave;
// in a tie, fewer threads are believed. Returns whether all agree.
bool check_checksums(Study& study);

}  // namespace rigscale::cli
