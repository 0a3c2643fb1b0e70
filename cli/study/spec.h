// From a command line to a SweepSpec. Everything here throws std::invalid_argument for bad usage,
// and reads neither the machine nor a rig.
#pragma once

#include <optional>
#include <vector>

#include "cli/commands/command.h"
#include "cli/study/plan_file.h"
#include "cli/study/study.h"

namespace rigscale::cli {

// The axes, and the options that say what is measured and how.
std::vector<Option> study_options(bool plays = false);

// The values of --label KEY=VALUE.
std::map<std::string, std::string> read_labels(const Arguments& arguments);

// Checks and converts those options; `contents` is left empty.
SweepSpec read_options(const Arguments& arguments, bool plays = false);

// The command line's rigs replace the plan's, and so does each of its options; labels add up.
SweepSpec make_spec(const Arguments& typed, const std::optional<SweepPlan>& plan,
                    bool plays = false);

}  // namespace rigscale::cli
