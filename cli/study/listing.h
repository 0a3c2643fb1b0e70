// What `sweep` prints when it measures nothing: a dry run's points, and the built-in plans.
#pragma once

#include <string>
#include <vector>

#include "cli/io/console.h"
#include "cli/study/plan_file.h"
#include "cli/study/study.h"

namespace rigscale::cli {

// Such as "4 points (1 skipped), estimated time 30 s".
std::string forecast_text(const Study& study);

std::string dry_run_text(const Study& study);

std::string plans_text(const std::vector<SweepPlan>& plans);
Json plans_json(const std::vector<SweepPlan>& plans);

}  // namespace rigscale::cli
