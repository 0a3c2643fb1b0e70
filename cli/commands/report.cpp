// `rigscale report`: renders saved sweep results. It reads nothing about this machine.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands/command.h"
#include "cli/io/console.h"
#include "cli/io/output_file.h"
#include "reports/analysis/capacity.h"
#include "reports/analysis/curve.h"
#include "reports/analysis/findings.h"
#include "reports/formats/content.h"
#include "reports/formats/formats.h"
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

Json findings_json(const Result& result) {
  const reports::Study study(result);
  Json list = Json::array();
  const auto add = [&](const std::vector<reports::Finding>& findings, const Json& rig) {
    for (const reports::Finding& finding : findings) {
      list.push_back({{"rig", rig},
                      {"tone", reports::tone_name(finding.tone)},
                      {"headline", finding.headline},
                      {"evidence", finding.evidence}});
    }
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
  return document;
}

void print_tables(const std::vector<Result>& results) {
  for (const Result& result : results) {
    for (const std::string& warning : reports::all_warnings(result)) print_warning(warning);
    print_text((&result == &results.front() ? "" : "\n") +
               reports::printable(result.source + ": " + reports::title(result)) + "\n\n" +
               reports::render_table(result, colour_wanted()));
  }
}

ExitStatus run(const Arguments& arguments) {
  std::vector<OutputFile> outputs;
  for (const Format& format : kFormats) {
    if (const auto path = arguments.text(format.flag())) outputs.push_back({format.flag(), *path});
  }
  const std::vector<std::filesystem::path> inputs(arguments.operands.begin(),
                                                  arguments.operands.end());
  check_outputs(outputs, inputs, arguments.json());

  std::vector<Result> results(inputs.size());
  std::transform(inputs.begin(), inputs.end(), results.begin(), reports::read_result);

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
  return {.name = "report",
          .summary = "Render saved sweep results as a table, HTML, CSV or Markdown",
          .operands = {"RESULT", "a file saved by `sweep -o`", true},
          .options = {{"--html", "FILE", "write one offline page with findings and charts"},
                      {"--csv", "FILE", "write one row per point"},
                      {"--markdown", "FILE", "write the findings and tables"}},
          .examples = {"rigscale report result.json --html report.html",
                       "rigscale report old.json new.json --csv -"},
          .run = run};
}

}  // namespace rigscale::cli
