#include "cli/study/resume.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "cli/io/output_file.h"
#include "cli/study/result_json.h"
#include "probes/system/text.h"
#include "reports/result/json_file.h"

namespace rigscale::cli {
namespace {

[[noreturn]] void refuse(const std::string& file, const std::string& problem) {
  throw std::invalid_argument(fmt::format(
      "--resume: {} {}.\nIt has not been changed. Resume it with its own command, build and "
      "machine, or choose another -o to start afresh.",
      file, problem));
}

// Unlike Json, this compares objects whatever the order of their fields.
nlohmann::json unordered(const Json& value) { return nlohmann::json::parse(json_line(value)); }

void require_same(const std::string& file, const Json& saved, const Json& current,
                  const char* object, const char* kind, const std::vector<std::string>& free) {
  for (const auto& [name, value] : current[object].items()) {
    const Json old = saved.at(object).value(name, Json());
    if (probes::contains(free, name) || unordered(old) == unordered(value)) continue;
    refuse(file, fmt::format("comes from another {}: its {}.{} is {}, not {}", kind, object, name,
                             json_line(old), json_line(value)));
  }
}

std::string identity(const Json& point) {
  return json_line(point.at("rig")) + " with " + unordered(point.at("settings")).dump();
}

void restore_point(const Study& study, const Json& saved, Point& point) {
  if (point.status == Status::kSkipped) return;
  const Json& runs_ms = saved.at("runs_ms");
  for (std::size_t i = 0; i < runs_ms.size(); ++i) {
    point.add_run(read_run(saved.at("run_details").at(i), runs_ms.at(i)));
  }
  if (point.runs.empty()) return;
  // A run may have changed these, as when switching SMT on reveals CPUs.
  saved.at("cpus").get_to(point.cpus);
  saved.at("notes").get_to(point.notes);
  if (study.spec.repeats && std::cmp_greater_equal(point.runs.size(), *study.spec.repeats)) {
    point.status = Status::kMeasured;
  }
}

void restore_points(Study& study, const std::string& file, const Json& saved, const Json& current) {
  std::map<std::string, const Json*> by_identity;
  for (const Json& point : saved) by_identity[identity(point)] = &point;
  if (by_identity.size() != current.size()) {
    refuse(file, fmt::format("comes from another sweep: it has {} points, not {}", saved.size(),
                             current.size()));
  }
  for (std::size_t i = 0; i < current.size(); ++i) {
    const auto match = by_identity.find(identity(current[i]));
    Point& point = study.points[i];
    if (match == by_identity.end()) {
      refuse(file, "comes from another sweep: it has no point for " + identity(current[i]));
    }
    if (match->second->at("workload") != point.workload) {
      refuse(file, fmt::format("measured another workload: {} has changed since",
                               study.spec.contents[point.rig].rig));
    }
    if (point.status == Status::kSkipped && !match->second->at("runs_ms").empty()) {
      refuse(file, "has runs of a point that cannot be measured now (" + point.reason + ")");
    }
    restore_point(study, *match->second, point);
  }
}

void restore(Study& study, const std::string& file, const Json& saved) {
  if (!saved.is_object() || saved.value("format", Json()) != kSweepFormat) {
    refuse(file, "is not the result of a sweep");
  }
  if (saved.at("version") != kSweepVersion) {
    refuse(file, fmt::format("has version {}, not {}", json_line(saved["version"]), kSweepVersion));
  }
  const Json current = result_json(study);
  require_same(file, saved, current, "tool", "build", {});
  // The memory that a kernel reports shifts from one boot to the next.
  require_same(file, saved, current, "machine", "machine", {"memory_mb"});
  require_same(file, saved, current, "method", "sweep", {"repeats", "budget_s"});
  restore_points(study, file, saved.at("points"), current["points"]);

  saved.at("started").get_to(study.started);
  study.elapsed_s += saved.at("elapsed_s").get<double>();
  study.spec.labels.merge(saved.at("labels").get<std::map<std::string, std::string>>());
  for (const auto& warning : saved.at("warnings").get<std::vector<std::string>>()) {
    if (!probes::contains(study.warnings, warning)) study.warnings.push_back(warning);
  }
}

}  // namespace

void resume_study(Study& study, const std::filesystem::path& file) {
  const Json saved = reports::read_json_file(
      file, "It cannot be resumed, and has not been changed. Choose another -o to start afresh.");
  try {
    restore(study, file, saved);
  } catch (const Json::exception& error) {
    refuse(file, fmt::format("is damaged ({})", error.what()));
  } catch (const std::runtime_error& error) {
    refuse(file, fmt::format("is damaged ({})", error.what()));
  }
}

void keep_unfinished(const std::filesystem::path& file) {
  nlohmann::json saved;
  try {
    saved = reports::read_json_file(file, "");
  } catch (const std::invalid_argument&) {
    return;
  }
  const auto has_runs = [](const nlohmann::json& point) {
    return point.contains("runs_ms") && !point["runs_ms"].empty();
  };
  if (!saved.is_object() || saved["format"] != kSweepFormat || saved["complete"] != false ||
      std::none_of(saved["points"].begin(), saved["points"].end(), has_runs)) {
    return;
  }
  const std::string copy = file.string() + ".unfinished";
  write_file(copy, json_text(saved));
  print_warning(
      fmt::format("{} held an unfinished sweep, and --resume was not given. It is kept as {}.",
                  file.string(), copy));
}

}  // namespace rigscale::cli
