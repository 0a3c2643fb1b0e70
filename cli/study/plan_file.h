// Plans: a sweep's rigs and options kept in a file (docs/schemas/plan.schema.json), or built in.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands/command.h"

namespace rigscale::cli {

struct SweepPlan {
  std::string name, description;
  std::filesystem::path file;  // empty for a built-in plan
  Arguments arguments;         // the command line that it stands for; its values are checked
};

// A file if there is one of that name, otherwise a built-in plan. Throws std::invalid_argument,
// naming the file and the field.
SweepPlan find_plan(const std::string& name_or_file);

std::vector<SweepPlan> built_in_plans();

// The files in plans/, by name; embedded at build time.
const std::map<std::string_view, std::string_view>& plan_files();

}  // namespace rigscale::cli
