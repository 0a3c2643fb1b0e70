#include "cli/study/result_json.h"

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/commands/replay.h"
#include "cli/io/build_info.h"
#include "cli/play/figures.h"
#include "cli/study/axes/axis.h"
#include "cli/study/hardware_figures.h"
#include "cli/study/loss_figures.h"
#include "cli/study/machine.h"
#include "engine/graph/hasher.h"
#include "probes/system/text.h"

namespace rigscale::cli {
namespace {

using reports::Estimate;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// A whole number is written without a fraction.
Json number_json(double number) {
  return number == std::floor(number) ? Json(std::llround(number)) : Json(number);
}

Json interval_json(const Estimate& estimate) {
  return estimate.ci95 ? Json{estimate.ci95->low, estimate.ci95->high} : Json();
}

// A commit does not tell apart builds with uncommitted changes or other flags.
std::string executable_hash() {
  std::ostringstream content;
  content << std::ifstream("/proc/self/exe", std::ios::binary).rdbuf();
  Hasher hasher;
  hasher.add_list(content.view());
  return to_hex(hasher.digest());
}

Json tool_json() {
  static const std::string hash = executable_hash();
  const BuildInfo build = build_info();
  return {{"version", build.version},
          {"commit", text_or_null(build.commit)},
          {"compiler", build.compiler},
          {"build_type", build.build_type},
          {"executable_hash", hash}};
}

Json method_json(const SweepSpec& spec) {
  Json method{{"frames", spec.frames ? Json(*spec.frames) : Json()},
              {"repeats", spec.repeats ? Json(*spec.repeats) : Json()},
              {"budget_s", spec.frames && spec.repeats ? Json() : Json(spec.budget_s)},
              {"animation", text_or_null(spec.contents.front().animation)},
              {"plugins", spec.contents.front().plugins},
              {"costs", text_or_null(spec.contents.front().replay.costs)},
              {"hidden", spec.contents.front().hidden},
              {"events", spec.events},
              {"counters", spec.basic_counters ? "basic" : "all"},
              {"sysroot", text_or_null(spec.sysroot)},
              {"allow_system_changes", spec.allow_system_changes}};
  if (spec.plays) add_play_method(spec, method);
  return method;
}

Json rig_json(const DescribedRig& rig) {
  const Description& description = rig.description;
  return {{"name", rig.name},
          {"resolution", number_json(rig.resolution)},
          {"workload", description.workload},
          {"nodes", description.nodes},
          {"edges", description.edges},
          {"vertices", description.vertices},
          {"motion", description.motion},
          {"work", work_json(description.work)},
          {"warnings", description.warnings}};
}

// One entry per rig: at its own resolution if that is swept, else at the first.
Json rigs_json(const Study& study) {
  Json rigs = Json::array();
  for (const DescribedRig& rig : study.rigs) {
    if (rigs.empty() || rigs.back()["name"] != rig.name) {
      rigs.push_back(rig_json(rig));
    } else if (rig.resolution == 1) {
      rigs.back() = rig_json(rig);
    }
  }
  return rigs;
}

Json settings_json(const Settings& settings) {
  // `threads` leads, wherever the table has it.
  Json json{{"threads", nullptr}};
  for (const Axis& axis : play_axes()) {
    if (!settings.contains(axis.name)) continue;
    json[axis.name] = axis.numeric ? number_json(number_setting(settings, axis.name))
                                   : Json(settings.at(axis.name));
  }
  return json;
}

// The quantile, over the runs that have it, of one of Run's figures.
template <class Field>
Json over_runs(const Point& point, Field Run::*field, double share = 0.5) {
  std::vector<double> values;
  for (const Run& run : point.runs) {
    if (const std::optional<double> value = run.*field) values.push_back(*value);
  }
  return values.empty() ? Json() : number_json(reports::quantile(values, share));
}

Json used(const Point& point, const std::string& axis) {
  if (point.runs.empty() || !point.runs.front().used.contains(axis)) return nullptr;
  return point.runs.front().used.at(axis);
}

void add_figures(const Point& point, const reports::FrameSummary& frames, Json& json) {
  json["frame_ms"] = {{"median", frames.median.value},
                      {"p95", frames.p95},
                      {"p99", frames.p99},
                      {"ci95", interval_json(frames.median)}};
  json["fps"] = 1000 / frames.median.value;
  json["checksum"] = point.runs.front().checksum;
  json["nodes_evaluated"] = over_runs(point, &Run::nodes_evaluated);
  json["nodes_excess"] = over_runs(point, &Run::nodes_excess);
  json["peak_rss_mb"] = over_runs(point, &Run::peak_rss_mb, 1);
  json["load_ms"] = over_runs(point, &Run::load_ms);
  json["compile_ms"] = over_runs(point, &Run::compile_ms);
  json["plan_miss_ms"] = over_runs(point, &Run::plan_miss_ms);
}

std::optional<double> clock_ghz(const Point& point) {
  Json figures;
  add_hardware_figures(point, figures);
  const Json& value = figures["clock_ghz"]["value"];
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::vector<double> run_medians(const Point& point) {
  std::vector<double> medians;
  medians.reserve(point.runs.size());
  for (const Run& run : point.runs) medians.push_back(reports::quantile(run.frames_ms, 0.5));
  return medians;
}

// Null unless both the point and its baseline are measured.
const Point* measured_baseline(const Study& study, const Point& point) {
  if (!point.baseline || point.status != Status::kMeasured) return nullptr;
  const Point& base = study.points[*point.baseline];
  return base.status == Status::kMeasured ? &base : nullptr;
}

void add_scaling(const Point& base, const Point& point, Json& json) {
  const Estimate speedup = &point == &base
                               ? Estimate{1, reports::Interval{1, 1}}
                               : reports::paired_ratio(run_medians(base), run_medians(point));
  const Estimate efficiency = reports::scaled(speedup, 1.0 / point.threads());
  json["speedup"] = speedup.value;
  json["speedup_ci95"] = interval_json(speedup);
  json["efficiency"] = efficiency.value;
  json["efficiency_ci95"] = interval_json(efficiency);
  add_losses(base, point, efficiency.value, json);
  const std::optional<double> base_ghz = clock_ghz(base), own_ghz = clock_ghz(point);
  if (!base_ghz || !own_ghz) return;
  json["speedup_clock_corrected"] = speedup.value * *base_ghz / *own_ghz;
  json["efficiency_clock_corrected"] = efficiency.value * *base_ghz / *own_ghz;
}

Json point_json(const Study& study, const Point& point) {
  Json json{{"rig", study.spec.contents[point.rig].rig},
            {"workload", point.workload},
            {"settings", settings_json(point.settings)},
            {"status", reports::status_name(point.status)},
            {"reason", text_or_null(point.reason)},
            {"vertices", study.rigs[point.description].description.vertices},
            {"notes", point.notes},
            {"cpus", point.cpus},
            {"simd_used", used(point, "simd")},
            {"allocator_used", used(point, "allocator")}};
  // Every point has every figure, null until it is measured.
  static const std::vector<std::string> figures = probes::words(
      "observed frame_ms fps speedup speedup_ci95 efficiency efficiency_ci95 "
      "speedup_clock_corrected efficiency_clock_corrected nodes_evaluated nodes_excess checksum "
      "peak_rss_mb load_ms compile_ms plan_miss_ms clock_ghz bandwidth counters losses "
      "loss_evidence");
  for (const std::string& figure : figures) json[figure] = nullptr;
  if (point.status == Status::kMeasured && point.summary) add_figures(point, *point.summary, json);
  if (const Point* base = measured_baseline(study, point)) add_scaling(*base, point, json);
  add_hardware_figures(point, json);
  if (study.spec.plays) add_play_figures(study, point, json);
  json["runs_ms"] = Json::array();
  json["run_details"] = Json::array();
  for (const Run& run : point.runs) {
    json["runs_ms"].push_back(run.frames_ms);
    json["run_details"].push_back(run_details(run));
  }
  return json;
}

// All but the points.
Json heading_json(const Study& study) {
  const SweepSpec& spec = study.spec;
  const Json plan{{"name", spec.plan_name}, {"description", spec.plan_description}};
  return {{"format", kSweepFormat},
          {"version", kSweepVersion},
          {"command", spec.command},
          {"started", study.started},
          {"elapsed_s", study.elapsed_s},
          {"estimated_s", study.estimated_s},
          {"complete", study.complete},
          {"dry_run", spec.dry_run},
          {"labels", spec.labels},
          {"plan", spec.plan_name.empty() ? Json() : plan},
          {"warnings", study.warnings},
          {"axes", swept_axes(study)},
          {"method", method_json(spec)},
          {"tool", tool_json()},
          {"machine", machine_json(study.machine)},
          {"rigs", rigs_json(study)}};
}

}  // namespace

Json result_json(const Study& study) {
  Json result = heading_json(study);
  for (const Point& point : study.points) result["points"].push_back(point_json(study, point));
  return result;
}

std::string ResultText::update(const Study& study) {
  std::string text = json_text(heading_json(study));
  text.replace(text.rfind("\n}"), std::string::npos, ",\n  \"points\": [");
  points_.resize(study.points.size());
  for (std::size_t i = 0; i < points_.size(); ++i) {
    const Point& point = study.points[i];
    const Stage stage{point.runs.size(), point.status, measured_baseline(study, point) != nullptr};
    if (points_[i].text.empty() || points_[i].stage != stage) {
      points_[i] = {stage, indented_json(point_json(study, point), 4)};
    }
    text += i == 0 ? "\n    " : ",\n    ";
    text += points_[i].text;
  }
  text += "\n  ]\n}\n";
  return text;
}

}  // namespace rigscale::cli
