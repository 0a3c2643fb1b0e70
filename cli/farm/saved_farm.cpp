#include "cli/farm/saved_farm.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "reports/farm/views.h"

namespace rigscale::cli::farm {
namespace {

Json measure_json(const reports::farm::Measure& measure) {
  Json values = Json::array();
  for (const reports::farm::NodeValue& value : measure.values) {
    const std::optional<reports::Interval>& range = value.figure.ci95;
    values.push_back({{"node", value.node},
                      {"value", value.figure.value},
                      {"range", range ? Json{range->low, range->high} : Json()},
                      {"over_median", value.over_median},
                      {"outlier", value.outlier}});
  }
  return {{"name", measure.name},
          {"unit", measure.unit},
          {"lower_is_better", measure.lower_is_better},
          {"median", measure.median},
          {"values", values}};
}

}  // namespace

void add_summary(const reports::farm::Farm& farm, Json& document) {
  document["verdict"] = reports::farm::verdict(farm);
  document["outliers"] = reports::farm::outliers(farm);
  for (const char* list : {"findings", "measures", "differences"}) document[list] = Json::array();
  for (const reports::Finding& finding : reports::farm::findings(farm)) {
    document["findings"].push_back({{"tone", reports::tone_name(finding.tone)},
                                    {"headline", finding.headline},
                                    {"evidence", finding.evidence}});
  }
  for (const reports::farm::Measure& measure : farm.measures) {
    document["measures"].push_back(measure_json(measure));
  }
  for (const auto& [nodes, fact, value, usual] : farm.oddities) {
    document["differences"].push_back(
        {{"nodes", nodes}, {"fact", fact}, {"value", value}, {"usual", usual}});
  }
}

void write_reports(const reports::farm::Farm& farm, const Outputs& outputs) {
  outputs.write("--html", [&] { return reports::farm::farm_html(farm); });
  outputs.write("--markdown", [&] { return reports::farm::farm_markdown(farm); });
  outputs.write("--csv", [&] { return reports::farm::farm_csv(farm); });
}

bool is_farm_json(const nlohmann::json& document) {
  return document.is_object() && document.contains("format") &&
         document["format"] == "rigscale-farm";
}

std::optional<std::filesystem::path> farm_in_folder(const Arguments& arguments) {
  const std::filesystem::path folder = arguments.operands[0];
  std::error_code unused;
  // A history may well hold a sweep that is called farm.json.
  const bool found = arguments.operands.size() == 1 && exists(folder / kFarmFile, unused) &&
                     is_directory(folder / "nodes", unused);
  return found ? std::optional(folder / kFarmFile) : std::nullopt;
}

ExitStatus report_farm(const Arguments& arguments, const std::string& file,
                       const nlohmann::json& document) {
  if (arguments.operands.size() > 1) {
    throw std::invalid_argument(
        file +
        " is a farm's result, which is reported alone.\nTo set nodes beside other results, "
        "give the files in the farm's nodes/ folder.");
  }
  for (const char* flag : {"--junit", "--benchmark-json", "--by", "--min-change"}) {
    if (!arguments.has(flag)) continue;
    throw std::invalid_argument(fmt::format(
        "{} does not apply to a farm.\nGive it the farm's nodes/ folder, or a file in it.", flag));
  }
  const std::vector<std::string> formats{"--html", "--markdown", "--csv"};
  const Outputs outputs(arguments, formats, {file});
  const reports::farm::Farm farm = reports::farm::parse_farm(document, file);
  write_reports(farm, outputs);
  if (arguments.json()) {
    Json copy = document;
    add_summary(farm, copy);
    print_json(copy);
  } else if (named_files(arguments, formats).empty()) {
    print_text(reports::farm::farm_text(farm));
  }
  return kDone;
}

}  // namespace rigscale::cli::farm
