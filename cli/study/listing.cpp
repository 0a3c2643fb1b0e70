#include "cli/study/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/study/progress.h"
#include "probes/system/text.h"
#include "reports/formats/table.h"
#include "reports/text/escape.h"
#include "reports/text/figures.h"

namespace rigscale::cli {
namespace {

std::vector<std::string> command_of(const SweepPlan& plan) {
  std::vector<std::string> words{"rigscale", "sweep"};
  words.insert(words.end(), plan.arguments.operands.begin(), plan.arguments.operands.end());
  for (const auto& [option, values] : plan.arguments.options) {
    if (option == "--hide" || option == "--label") {
      for (const std::string& value : values) words.insert(words.end(), {option, value});
    } else {
      words.insert(words.end(), {option, reports::joined(values, ",")});
    }
  }
  return words;
}

std::string wrapped(const std::string& text, const std::string& indent) {
  constexpr std::size_t kColumns = 88;
  std::string lines, line;
  for (const std::string& word : probes::words(text)) {
    if (!line.empty() && line.size() + word.size() >= kColumns) {
      lines += indent + std::exchange(line, "") + "\n";
    }
    line += (line.empty() ? "" : " ") + word;
  }
  return lines + indent + line + "\n";
}

}  // namespace

std::string forecast_text(const Study& study) {
  const auto skipped =
      std::count_if(study.points.begin(), study.points.end(),
                    [](const Point& point) { return point.status == Status::kSkipped; });
  return fmt::format("{}{}, estimated time {}{}", reports::counted(study.points.size(), "point"),
                     skipped > 0 ? fmt::format(" ({} skipped)", skipped) : "",
                     format_duration(study.estimated_s),
                     study.machine.described ? " at this machine's speed" : "");
}

std::string dry_run_text(const Study& study) {
  std::vector<std::string> axes = swept_axes(study);
  std::erase(axes, "threads");
  axes.emplace_back("threads");

  reports::Table table{{"rig"}};
  for (const std::string& axis : axes) table.push_back({axis, axis == "threads"});
  table.insert(table.end(), {{"status"}, {"CPUs"}});
  std::vector<std::string> remarks;
  for (const Point& point : study.points) {
    auto column = table.begin();
    (column++)->cells.push_back(study.spec.contents[point.rig].rig);
    for (const std::string& axis : axes) (column++)->cells.push_back(point.settings.at(axis));
    (column++)->cells.emplace_back(reports::status_name(point.status));
    column->cells.push_back(reports::cpu_list(point.cpus));
    for (const std::string& remark :
         point.reason.empty() ? point.notes : std::vector{point.reason}) {
      if (!probes::contains(remarks, remark)) remarks.push_back(remark);
    }
  }
  std::string text = reports::terminal_table(table) + "\n";
  for (const std::string& remark : remarks) text += reports::printable(remark) + "\n";
  return text + forecast_text(study) + ".\n";
}

std::string plans_text(const std::vector<SweepPlan>& plans) {
  std::string text;
  for (const SweepPlan& plan : plans) {
    text += fmt::format("{}\n{}    $ {}\n\n", plan.name, wrapped(plan.description, "    "),
                        reports::shell_quote(command_of(plan)));
  }
  return text +
         "Run one with `rigscale sweep --plan NAME`. Rigs and options beside it override it.\n";
}

Json plans_json(const std::vector<SweepPlan>& plans) {
  Json document{{"format", "rigscale-plans"}, {"version", 1}, {"plans", Json::array()}};
  for (const SweepPlan& plan : plans) {
    document["plans"].push_back(
        {{"name", plan.name}, {"description", plan.description}, {"command", command_of(plan)}});
  }
  return document;
}

}  // namespace rigscale::cli
