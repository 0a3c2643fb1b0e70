#include "cli/gate/saved_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/gate/options.h"
#include "cli/io/output_file.h"
#include "reports/compare/views.h"
#include "reports/history/history.h"
#include "reports/result/json_file.h"

namespace rigscale::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> json_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code unused;
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (strcasecmp(entry->path().extension().c_str(), ".json") == 0 &&
               entry->is_regular_file(unused)) {
      files.push_back(entry->path());
    }
  }
  if (error || files.empty()) {
    throw std::invalid_argument(
        fmt::format("{}: {}.\nGive a folder of results saved by `sweep -o` or `gate -o`.",
                    folder.string(), error ? error.message() : "this folder holds no .json file"));
  }
  std::ranges::sort(files);
  return files;
}

reports::Record read_for_history(const fs::path& file) {
  const nlohmann::json document = reports::read_json_file(file, "");
  // The candidate of `compare` is a sweep, which is likely to be in the folder too.
  const bool from_gate =
      reports::is_comparison_json(document) && document["format"] == "rigscale-gate";
  reports::Record record =
      from_gate
          ? reports::candidate_record(reports::parse_comparison(document, file, axis_defaults()))
          : reports::parse_record(document, file, axis_defaults());
  record.origin.name = file;
  for (reports::Entry& entry : record.entries) entry.samples.frames_ms = {};
  return record;
}

void refuse_options(const Arguments& arguments, const std::vector<std::string>& flags,
                    const char* what) {
  for (const std::string& flag : flags) {
    if (!arguments.has(flag)) continue;
    throw std::invalid_argument(fmt::format("{} does not apply to {}.\nLeave it out.", flag, what));
  }
}

}  // namespace

std::vector<fs::path> files_among(const std::vector<std::string>& operands) {
  std::vector<fs::path> files;
  for (const std::string& operand : operands) {
    std::error_code unused;
    const std::vector<fs::path> more =
        fs::is_directory(operand, unused) ? json_files_in(operand) : std::vector<fs::path>{operand};
    files.insert(files.end(), more.begin(), more.end());
  }
  return files;
}

ExitStatus report_history(const Arguments& arguments, const std::vector<fs::path>& files) {
  refuse_options(arguments, {"--benchmark-json"}, "a folder");
  const double least_share =
      parse_percentage("--min-change", arguments.text("--min-change").value_or("2%"), 0.001, 100);
  std::vector<reports::Record> records;
  std::vector<std::string> left_out;
  for (const fs::path& file : files) {
    try {
      records.push_back(read_for_history(file));
    } catch (const std::invalid_argument& error) {
      const std::string message = error.what();
      left_out.push_back("left out " + message.substr(0, message.find('\n')));
    }
  }
  reports::History history =
      reports::make_history(std::move(records), arguments.all("--by"), least_share);
  history.warnings.insert(history.warnings.begin(), left_out.begin(), left_out.end());
  for (const std::string& warning : history.warnings) print_warning(warning);
  if (history.timelines.empty()) {
    throw std::invalid_argument(
        arguments.operands.front() +
        ": no result here has a measured point.\nGive a folder of results saved by `sweep -o` or "
        "`gate -o`.");
  }

  bool wrote = false;
  for (const auto& [flag, render] : {std::pair{"--html", &reports::history_html},
                                     {"--csv", &reports::history_csv},
                                     {"--markdown", &reports::history_markdown}}) {
    const std::optional<std::string> path = arguments.text(flag);
    if (!path) continue;
    write_file(*path, render(history));
    if (!is_stream(*path)) print_status("Wrote " + *path);
    wrote = true;
  }
  if (arguments.json()) {
    print_json(reports::history_json(history));
  } else if (!wrote) {
    print_text(reports::history_text(history));
  }
  return kDone;
}

ExitStatus report_comparison(const Arguments& arguments, const nlohmann::json& document) {
  refuse_options(arguments, {"--csv"}, "a comparison");
  deliver(arguments,
          reports::parse_comparison(document, arguments.operands.front(), axis_defaults()));
  return kDone;
}

}  // namespace rigscale::cli
