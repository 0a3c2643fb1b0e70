// A farm's result in each of its forms, for `farm` and for `report`.
#pragma once

#include <filesystem>
#include <optional>

#include "cli/commands/command.h"
#include "cli/io/console.h"
#include "cli/machine/outputs.h"
#include "reports/farm/farm.h"

namespace rigscale::cli::farm {

// In the folder that -o names.
inline constexpr const char* kFarmFile = "farm.json";

// Sets the fields that follow from the nodes' results.
void add_summary(const reports::farm::Farm& farm, Json& document);

// Writes --html, --markdown and --csv.
void write_reports(const reports::farm::Farm& farm, const Outputs& outputs);

bool is_farm_json(const nlohmann::json& document);

// The farm's own file, if the only operand is a folder that holds one.
std::optional<std::filesystem::path> farm_in_folder(const Arguments& arguments);

// `rigscale report` of a farm. Its verdict is not the status.
ExitStatus report_farm(const Arguments& arguments, const std::string& file,
                       const nlohmann::json& document);

}  // namespace rigscale::cli::farm
