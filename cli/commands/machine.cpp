// `rigscale machine`: describes this machine or one in a file, and measures its bandwidth and
// clock.
#include "cli/study/machine.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "cli/commands/command.h"
#include "cli/study/axes/threads.h"
#include "cli/study/hardware.h"
#include "probes/counters/event_source.h"
#include "probes/measure/cores.h"
#include "probes/memory/bandwidth.h"
#include "probes/system/activity.h"
#include "probes/system/text.h"
#include "reports/text/escape.h"

namespace rigscale::cli {
namespace {

// Shared among the thread counts, so that a large machine takes no longer than a small one.
constexpr std::chrono::milliseconds kTimePerKernel(400);
constexpr std::chrono::milliseconds kMostTimePerKernel(4000);
constexpr std::chrono::milliseconds kTimePerClock(200);
constexpr double kBusyCpusWorthAWarning = 0.5;
constexpr double kBytesPerMb = 1024 * 1024;

Json access_json(const probes::Outcome& access) {
  return {{"available", static_cast<bool>(access)},
          {"reason", access ? Json() : Json(access.reason())}};
}

// Threads are scattered, which reaches the most memory controllers at each count.
Json measure_memory(const Machine& machine) {
  const probes::Topology& topology = machine.topology;
  const std::set<int> counts = default_thread_counts(machine);
  const auto time = std::min(kTimePerKernel, kMostTimePerKernel / static_cast<int>(counts.size()));
  Json memory;
  for (const int threads : counts) {
    if (progress_wanted()) print_status(fmt::format("Measuring bandwidth at {} threads.", threads));
    const auto placement = probes::place(topology, probes::Affinity::kScatter, threads);
    const auto found = probes::measure_bandwidth(topology, *placement, threads, {}, time);
    if (!found) throw std::runtime_error("bandwidth cannot be measured: " + found.reason());
    for (const auto& [name, value] :
         {std::pair("read_gb_s", found->read_gb_s), std::pair("triad_gb_s", found->triad_gb_s),
          std::pair("update_gb_s", found->update_gb_s)}) {
      memory[name].push_back(
          {{"threads", threads},
           {"value", value},
           {"working_set_mb", std::llround(found->working_set_bytes / kBytesPerMb)}});
    }
  }
  return memory;
}

Json measure_cpu(const Machine& machine, std::vector<std::string>& warnings) {
  if (progress_wanted()) print_status("Measuring the clock by active cores.");
  const auto curve = probes::measure_clock_by_cores(machine.topology,
                                                    default_thread_counts(machine), kTimePerClock);
  Json cpu{{"clock_ghz", nullptr}};
  if (!curve) {
    print_warning(warnings.emplace_back("the clock cannot be measured: " + curve.reason()));
    return cpu;
  }
  for (const auto& [cores, ghz] : *curve) {
    cpu["clock_ghz"].push_back(
        {{"cores", cores}, {"value", ghz.value}, {"range", {ghz.low, ghz.high}}});
  }
  return cpu;
}

Json describe(const Machine& machine, bool measure) {
  Json json{{"format", "rigscale-machine"}, {"version", 1}};
  json.update(machine_description(machine));
  json["settings"] = settings_are_known(machine) ? settings_in_force(machine.sysroot) : Json();
  json["counters"] = nullptr;
  if (!machine.described) {
    json["counters"] = {{"hardware", access_json(probes::check_event_access(true))},
                        {"software", access_json(probes::check_event_access(false))}};
  }
  std::vector<std::string> warnings = system_warnings(machine);
  if (measure) {
    const auto busy = probes::busy_cpus(machine.topology.cpu_ids());
    if (busy && *busy > kBusyCpusWorthAWarning) {
      warnings.push_back(fmt::format(
          "other work keeps {:.1f} CPUs busy, which lowers bandwidth. Stop it and measure again.",
          *busy));
    }
  }
  for (const std::string& warning : warnings) print_warning(warning);
  json["memory"] = measure ? measure_memory(machine) : Json();
  json["cpu"] = measure ? measure_cpu(machine, warnings) : Json();
  json["warnings"] = warnings;
  return json;
}

std::string shown(const Json& value) {
  if (value.is_null()) return "unknown";
  if (value.is_array()) return value.empty() ? "none" : probes::format_id_list(value);
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string summary_text(const Json& machine) {
  std::string text;
  const auto row = [&](const std::string& label, const std::string& value) {
    text += fmt::format("{:<19}{}\n", label, reports::printable(value));
  };
  const auto row_if_known = [&](const char* label, const Json& value) {
    if (!value.is_null()) row(label, shown(value));
  };
  const Json& topology = machine["topology"];
  row_if_known("Host", machine["hostname"]);
  row("Processor", shown(machine["cpu_model"]));
  row_if_known("Kernel", machine["kernel"]);
  row_if_known("Hypervisor", machine["hypervisor"]);
  row("Packages", shown(topology["packages"]));
  row("Cores", shown(topology["cores"]));
  row("Usable CPUs",
      fmt::format("{} ({})", shown(topology["pus"]), shown(machine["allowed_cpus"])));
  row_if_known("CPU quota", machine["cpu_quota"]);
  for (const Json& kind : topology["kinds"]) {
    if (topology["kinds"].size() > 1) row("  " + shown(kind["name"]), shown(kind["cpus"]));
  }
  row("NUMA nodes", shown(topology["numa_nodes"]));
  for (const Json& node : topology["nodes"]) {
    row("  node " + shown(node["id"]),
        fmt::format("{} MB, CPUs {}", shown(node["memory_mb"]), shown(node["cpus"])));
  }
  if (const Json& settings = machine["settings"]; !settings.is_null()) {
    row("SMT switch", shown(settings["smt_control"]));
    row("Turbo", shown(settings["turbo"]));
    row("Frequency driver", shown(settings["frequency_driver"]));
    row_if_known("Governor", settings["governor"]);
    row_if_known("Energy preference", settings["energy_preference"]);
  }
  if (const Json& counters = machine["counters"]; !counters.is_null()) {
    const Json& reason = counters["hardware"]["reason"];
    row("Hardware counters", reason.is_null() ? "available" : shown(reason));
  }
  return text;
}

std::string bandwidth_text(const Json& memory) {
  if (memory.is_null()) return "";
  std::string text = "\nMemory bandwidth, GB/s\nthreads     read    triad   update\n";
  for (std::size_t i = 0; i < memory["triad_gb_s"].size(); ++i) {
    const auto value = [&](const char* name) { return memory[name][i]["value"].get<double>(); };
    text +=
        fmt::format("{:>7}{:>9.1f}{:>9.1f}{:>9.1f}\n", shown(memory["triad_gb_s"][i]["threads"]),
                    value("read_gb_s"), value("triad_gb_s"), value("update_gb_s"));
  }
  return text;
}

std::string clock_by_cores_text(const Json& cpu) {
  if (cpu.is_null() || cpu["clock_ghz"].is_null()) return "";
  std::string text = "\nClock by active cores, estimated\n  cores      GHz\n";
  for (const Json& row : cpu["clock_ghz"])
    text += fmt::format("{:>7}{:>9.2f}\n", row["cores"].get<int>(), row["value"].get<double>());
  return text;
}

ExitStatus run(const Arguments& arguments) {
  SweepSpec spec;
  spec.dry_run = true;  // so that a sysroot gives the topology as well as the settings
  spec.topology_file = arguments.text("--topology").value_or("");
  spec.sysroot = arguments.text("--sysroot").value_or("");
  const Machine machine = find_machine(spec);
  if (machine.described && arguments.has("--measure")) {
    throw std::invalid_argument(
        "--measure runs on this machine, but --topology and --sysroot describe another.\nLeave "
        "one out, or run it there.");
  }
  const Json json = describe(machine, arguments.has("--measure"));
  arguments.json() ? print_json(json)
                   : print_text(summary_text(json) + bandwidth_text(json["memory"]) +
                                clock_by_cores_text(json["cpu"]));
  return kDone;
}

}  // namespace

Command machine_command() {
  return {
      .name = "machine",
      .summary = "Describe a machine, and measure its memory bandwidth and clock",
      .options = {{"--topology", "XML", "Describe the machine in this hwloc file"},
                  {"--sysroot", "DIR", "Describe the machine whose /sys is copied here"},
                  {"--measure", "", "Measure bandwidth by threads, and the clock by active cores"}},
      .examples = {"rigscale machine --measure", "rigscale machine --topology server.xml"},
      .run = run};
}

}  // namespace rigscale::cli
