// The parts of `rigscale report` that are not about sweeps one by one.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/commands/command.h"
#include "cli/io/console.h"

namespace rigscale::cli {

// The operands, with each folder replaced by the .json files in it and below, by name. Hidden files
// and folders are left out. Throws std::invalid_argument for a folder without any.
std::vector<std::filesystem::path> files_among(const std::vector<std::string>& operands);

// A file that is not a result is left out with a warning.
ExitStatus report_history(const Arguments& arguments,
                          const std::vector<std::filesystem::path>& files);

// Renders a saved `gate` or `compare` document again. Its verdict is not the exit status.
ExitStatus report_comparison(const Arguments& arguments, const nlohmann::json& document);

}  // namespace rigscale::cli
