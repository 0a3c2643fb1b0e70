// The part of `rigscale report` that shows saved audits and machines.
#pragma once

#include <filesystem>
#include <vector>

#include "cli/commands/command.h"
#include "cli/io/console.h"

namespace rigscale::cli {

// An audit or a machine.
bool is_host_json(const nlohmann::json& document);

// Whether these files of a folder hold a host, and no timings to make a history of.
bool are_hosts(const std::vector<std::filesystem::path>& files);

// `first` is the content of files[0], which may have been a pipe. Without it the files are a
// folder's, and those that cannot be read are left out with a warning. Verdicts are not the status.
ExitStatus report_hosts(const Arguments& arguments, const std::vector<std::filesystem::path>& files,
                        const nlohmann::json* first);

}  // namespace rigscale::cli
