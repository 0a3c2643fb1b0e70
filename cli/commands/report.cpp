// `rigscale report`: renders saved results. It reads nothing about this machine.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/audit/saved_hosts.h"
#include "cli/commands/command.h"
#include "cli/farm/saved_farm.h"
#include "cli/gate/options.h"
#include "cli/gate/saved_reports.h"
#include "cli/io/console.h"
#include "cli/io/output_file.h"
#include "reports/analysis/capacity.h"
#include "reports/analysis/curve.h"
#include "reports/analysis/findings.h"
#include "reports/compare/across.h"
#include "reports/compare/views.h"
#include "reports/formats/content.h"
#include "reports/formats/formats.h"
#include "reports/result/json_file.h"
#include "reports/text/escape.h"

namespace rigscale::cli {
namespace {

using reports::Result;

struct Format {
  const char* name;
  std::string (*render)(std::span<const Result>);

  std::string flag() const { return std::string("--") + name; }
};

constexpr Format kFormats[] = {{"html", reports::render_html},
                               {"csv", reports::render_csv},
                               {"markdown", reports::render_markdown}};

Json finding_json(const reports::Finding& finding, const Json& rig) {
  return {{"rig", rig},
          {"tone", reports::tone_name(finding.tone)},
          {"headline", finding.headline},
          {"evidence", finding.evidence}};
}

Json findings_json(const Result& result) {
  const reports::Study study(result);
  Json list = Json::array();
  const auto add = [&](const std::vector<reports::Finding>& findings, const Json& rig) {
    for (const reports::Finding& finding : findings) list.push_back(finding_json(finding, rig));
  };
  for (std::size_t rig = 0; rig < result.rigs.size(); ++rig) {
    add(reports::rig_findings(study, rig), result.rigs[rig].name);
  }
  add(reports::trust_findings(study), nullptr);
  return list;
}

Json curves_json(const Result& result) {
  Json list = Json::array();
  for (const reports::ScalingCurve& curve : reports::scaling_curves(reports::Study(result))) {
    Json amdahl, usl;
    if (const auto& fit = curve.amdahl)
      amdahl = {{"serial", fit->serial}, {"worst_error", fit->worst_error}};
    if (const auto& fit = curve.usl) {
      const std::optional<double> peak = reports::credible_peak(curve);
      usl = {{"contention", fit->serial},
             {"coherency", fit->coherency},
             {"peak_threads", peak ? Json(*peak) : Json()},
             {"worst_error", fit->worst_error}};
    }
    list.push_back({{"rig", result.rigs[curve.series.rig].name},
                    {"conditions", curve.series.conditions},
                    {"best_threads", curve.best->threads},
                    {"knee_threads", curve.knee != nullptr ? Json(curve.knee->threads) : Json()},
                    {"amdahl", amdahl},
                    {"usl", usl},
                    {"reason", curve.unfitted.empty() ? Json() : Json(curve.unfitted)}});
  }
  return list;
}

Json capacities_json(const Result& result) {
  Json list = Json::array();
  for (const reports::Capacity& capacity : reports::capacities(reports::Study(result))) {
    list.push_back({{"rig", result.rigs[capacity.series.rig].name},
                    {"conditions", capacity.series.conditions},
                    {"threads", capacity.threads()},
                    {"axis", capacity.axis},
                    {"fits", capacity.fits ? Json(*capacity.fits) : Json()},
                    {"basis", reports::basis_name(capacity.basis)}});
  }
  return list;
}

Json across_json(const std::vector<Result>& results) {
  const std::optional<reports::Across> across = reports::combine(results);
  if (!across) return nullptr;
  Json findings = Json::array();
  for (const reports::Finding& finding : reports::across_findings(*across)) {
    findings.push_back(finding_json(finding, nullptr));
  }
  return {{"axes", across->axes}, {"findings", findings}};
}

Json report_json(const Arguments& arguments, const std::vector<Result>& results) {
  Json document = {{"format", "rigscale-report"}, {"version", 1}};
  for (const Format& format : kFormats) {
    const std::optional<std::string> path = arguments.text(format.flag());
    document[format.name] = path ? Json(*path) : Json();
  }
  for (const Result& result : results) {
    document["results"].push_back({{"file", result.source},
                                   {"findings", findings_json(result)},
                                   {"scaling", curves_json(result)},
                                   {"at_24_fps", capacities_json(result)},
                                   {"warnings", reports::all_warnings(result)}});
  }
  document["across"] = across_json(results);
  return document;
}

void print_tables(const std::vector<Result>& results) {
  for (const Result& result : results) {
    for (const std::string& warning : reports::all_warnings(result)) print_warning(warning);
    print_text((&result == &results.front() ? "" : "\n") +
               reports::printable(result.source + ": " + reports::title(result)) + "\n\n" +
               reports::render_table(result, colour_wanted()));
  }
  print_text(reports::across_text(results));
}

void check_report_usage(const Arguments& arguments, bool history) {
  for (const char* flag : {"--by", "--min-change"}) {
    if (history || !arguments.has(flag)) continue;
    throw std::invalid_argument(std::string(flag) +
                                " applies to a history.\nGive the folder that holds the results.");
  }
  if (arguments.has("--benchmark-json") && arguments.operands.size() > 1) {
    throw std::invalid_argument(
        "--benchmark-json holds one result, and several are given.\nConvert them one at a time.");
  }
}

void refuse_junit(const Arguments& arguments) {
  if (!arguments.has("--junit")) return;
  throw std::invalid_argument(
      "--junit applies to audits.\nFor timings, give it to `gate` or `compare`.");
}

ExitStatus run(const Arguments& arguments) {
  if (const auto file = farm::farm_in_folder(arguments)) {
    return farm::report_farm(arguments, *file,
                             reports::read_json_file(*file, "Run the farm again."));
  }
  std::vector<OutputFile> outputs;
  for (const Format& format : kFormats) {
    if (const auto path = arguments.text(format.flag())) outputs.push_back({format.flag(), *path});
  }
  const std::optional<std::string> benchmarks = arguments.text("--benchmark-json");
  if (benchmarks) outputs.push_back({"--benchmark-json", *benchmarks});
  const std::vector<std::filesystem::path> inputs = files_among(arguments.operands);
  const bool history = inputs != std::vector<std::filesystem::path>(arguments.operands.begin(),
                                                                    arguments.operands.end());
  check_report_usage(arguments, history);
  check_outputs(outputs, inputs, arguments.json());
  if (history && are_hosts(inputs)) return report_hosts(arguments, inputs, nullptr);
  if (history) {
    refuse_junit(arguments);
    return report_history(arguments, inputs);
  }

  std::vector<Result> results;
  for (const std::string& file : arguments.operands) {
    const nlohmann::json document = reports::read_json_file(
        file, "Give a result saved by `rigscale sweep RIG -o RESULT.json`.");
    if (farm::is_farm_json(document)) return farm::report_farm(arguments, file, document);
    if (results.empty() && is_host_json(document))
      return report_hosts(arguments, inputs, &document);
    refuse_junit(arguments);
    if (inputs.size() == 1 && reports::is_comparison_json(document)) {
      return report_comparison(arguments, document);
    }
    results.push_back(reports::parse_result(document, file));
    if (!benchmarks) continue;
    write_file(*benchmarks,
               reports::render_benchmarks(reports::parse_record(document, file, axis_defaults())));
    if (!is_stream(*benchmarks)) print_status("Wrote " + *benchmarks);
  }

  for (const Format& format : kFormats) {
    const std::optional<std::string> path = arguments.text(format.flag());
    if (!path) continue;
    write_file(*path, format.render(results));
    if (!is_stream(*path)) print_status("Wrote " + *path);
  }
  if (arguments.json()) {
    print_json(report_json(arguments, results));
  } else if (outputs.empty()) {
    print_tables(results);
  }
  return kDone;
}

}  // namespace

Command report_command() {
  return {
      .name = "report",
      .summary = "Render saved results, or a folder's history, as a table, HTML, CSV or Markdown",
      .operands = {"RESULT", "a file saved with -o, or a folder of them for a history or a fleet",
                   true},
      .options = {{"--html", "FILE", "write one offline page with findings and charts"},
                  {"--csv", "FILE", "write one row per point"},
                  {"--markdown", "FILE", "write the findings and tables"},
                  {"--junit", "FILE", "for audits, write a test suite for each host"},
                  {"--benchmark-json", "FILE", "write the times as Google Benchmark JSON"},
                  {"--by", "LABEL", "in a history, keep each value of this label apart; or host",
                   true},
                  {"--min-change", "PERCENT",
                   "in a history, the smallest step to report (default 2%)"}},
      .examples = {"rigscale report result.json --html report.html",
                   "rigscale report early.json home.json --html snoop.html",
                   "rigscale report nightly/ --html history.html",
                   "rigscale report audits/ --html rack.html"},
      .run = run};
}

}  // namespace rigscale::cli
