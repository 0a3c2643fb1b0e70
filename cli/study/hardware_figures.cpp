#include "cli/study/hardware_figures.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "cli/study/machine.h"
#include "probes/affinity/placement.h"
#include "probes/power/smt_switch.h"
#include "reports/stats/stats.h"

namespace rigscale::cli {
namespace {

// Steal below this share of the CPU time is within the noise of most intervals.
constexpr double kNotableSteal = 0.02;

// A saved result may have been edited, so a part of a run's probes may be missing.
Json part(const Run& run, const char* name) { return run.probes->value(name, Json::object()); }

bool has_value(const Json& reading) { return reading.value("value", Json()).is_number(); }

// A mean over all timed frames: a median would hide the one run that was throttled.
Json merge_counters(const Point& point) {
  Json merged = Json::object();
  std::map<std::string, double> frames;
  for (const Run& run : point.runs) {
    const Json counters = part(run, "counters");
    for (const auto& [name, reading] : counters.items()) {
      if (!merged.contains(name) || (has_value(reading) && frames[name] == 0)) {
        merged[name] = reading;
      }
      if (!has_value(reading)) continue;
      const double weight = std::max(run.frames_timed, 1);
      frames[name] += weight;
      const auto mean = merged[name]["value"].get<double>();
      merged[name]["value"] =
          mean + (reading["value"].get<double>() - mean) * weight / frames[name];
    }
  }
  return merged;
}

// Runs whose clock had to be estimated count only if no run's was counted.
Json merge_clock(const Point& point) {
  std::map<std::string, std::vector<double>> by_source;
  std::map<std::string, Json> examples;
  for (const Run& run : point.runs) {
    const Json clock = part(run, "clock_ghz");
    if (!has_value(clock)) continue;
    by_source[clock.value("source", "")].push_back(clock["value"].get<double>());
    examples[clock.value("source", "")] = clock;
  }
  for (const char* source : {"aperf", "cycles", "estimated"}) {
    if (!by_source.contains(source)) continue;
    examples[source]["value"] = reports::quantile(by_source[source], 0.5);
    return examples[source];
  }
  return part(point.runs.front(), "clock_ghz");
}

Json merge_bandwidth(const Point& point, const Json& counters) {
  const Json traffic = counters.value("memory_traffic", Json::object());
  const Json declared = counters.value("declared_bytes", Json::object());
  Json bandwidth{{"value", nullptr}, {"source", "modelled"}, {"reason", nullptr}};
  const Json measured = point.runs.front().probes->value("memory_gb_s", Json());
  if (measured.is_number()) {
    bandwidth["value"] = measured;
    bandwidth["source"] = "likwid";
  } else if (has_value(declared) && declared["value"] > 0) {
    bandwidth["value"] = declared["value"].get<double>() / point.summary->median.value / 1e6;
    bandwidth["reason"] = fmt::format(
        "the bytes that the nodes declare, over the frame time; caches may serve some of them. Not "
        "measured: {}",
        traffic.value("reason", Json("")).get<std::string>());
  } else {
    bandwidth["reason"] = "it cannot be measured here, and the rig's nodes declare no bytes";
  }
  bandwidth["ceiling_gb_s"] = nullptr;
  bandwidth["ceiling_reason"] = point.ceiling ? Json() : Json(point.ceiling.reason());
  if (point.ceiling) {
    bandwidth["ceiling_gb_s"] = measured.is_number() ? point.ceiling->traffic_ceiling_gb_s()
                                                     : point.ceiling->touched_ceiling_gb_s();
  }
  return bandwidth;
}

Json merge_observed(const Point& point) {
  std::set<int> cpus;
  for (const Run& run : point.runs) cpus.merge(run.probes->value("cpus", std::set<int>{}));
  const Run& last = point.runs.back();
  Json observed{{"cpus", cpus}, {"smt_active", nullptr}};
  observed.update(part(last, "settings"));
  observed["smt_method"] = point.smt_method;
  observed["shares_cores"] = probes::shares_a_core(point.topology, {cpus.begin(), cpus.end()});

  Json pages = last.probes->value("pages_by_node", Json());
  for (const probes::MemoryNode& node : point.topology.nodes) {
    const std::string name = std::to_string(node.id);
    if (pages.is_object() && !pages.contains(name)) pages[name] = 0;
  }
  observed["pages_by_node"] = pages;
  observed["arenas"] = last.probes->value("arenas", 1);
  return observed;
}

Json kinds_json(const Point& point) {
  const probes::Topology used = point.topology.within(point.cpus);
  Json kinds = Json::object();
  for (std::size_t kind = 0; kind < used.kinds.size(); ++kind) {
    const std::size_t cpus = used.cpus_of_kind(static_cast<int>(kind)).size();
    const std::string& name = used.kinds[kind].name;
    if (cpus > 0) kinds[name] = kinds.value(name, std::size_t{0}) + cpus;
  }
  return kinds;
}

double counter_or_zero(const Json& counters, const char* name) {
  const Json reading = counters.value(name, Json::object());
  return has_value(reading) ? reading["value"].get<double>() : 0;
}

}  // namespace

void record_settings(const Machine& machine, Run& run) {
  Json probes = *run.probes;
  probes["settings"] = settings_in_force(machine.sysroot);
  // A copy of /sys does not follow its own switch, and the frames ran on this machine.
  probes["settings"]["smt_active"] =
      probes::read_smt({}).active.value_or(machine.topology.threads_per_core() > 1);
  run.probes = std::make_shared<const Json>(std::move(probes));
}

void add_hardware_figures(const Point& point, Json& json) {
  json["cpu_kinds"] = kinds_json(point);
  json["memory_nodes"] = point.memory_nodes;
  if (point.status != Status::kMeasured || !point.summary) return;
  json["observed"] = merge_observed(point);
  json["counters"] = merge_counters(point);
  json["clock_ghz"] = merge_clock(point);
  json["bandwidth"] = merge_bandwidth(point, json["counters"]);
}

std::vector<std::string> disturbance_warnings(const Study& study) {
  int throttled = 0, stolen = 0;
  for (const Point& point : study.points) {
    const Json counters = merge_counters(point);
    throttled += counter_or_zero(counters, "throttled_periods") > 0;
    // Steal comes in ticks of 10 ms, so one or two of them say nothing about a short run.
    double frames = 0;
    for (const Run& run : point.runs) frames += run.frames_timed;
    const double steal_ms = counter_or_zero(counters, "steal_time");
    stolen +=
        steal_ms * frames > 30 && steal_ms > kNotableSteal * counter_or_zero(counters, "cpu_time");
  }
  std::vector<std::string> warnings;
  if (throttled > 0) {
    warnings.push_back(fmt::format(
        "the CPU quota throttled {} point(s), which makes frames look slow. Raise the container's "
        "quota, or use fewer threads.",
        throttled));
  }
  if (stolen > 0) {
    warnings.push_back(fmt::format(
        "the hypervisor took CPU time from {} point(s) (see their steal_time), which makes scaling "
        "look worse. Use dedicated cores.",
        stolen));
  }
  return warnings;
}

}  // namespace rigscale::cli
