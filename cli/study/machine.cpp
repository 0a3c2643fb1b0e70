#include "cli/study/machine.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "probes/power/cpufreq.h"
#include "probes/power/smt_switch.h"
#include "probes/power/turbo.h"
#include "probes/system/text.h"

namespace rigscale::cli {
namespace {

probes::Topology within_cpus(const probes::Topology& topology, const std::vector<int>& cpus) {
  std::vector<int> missing;
  for (int cpu : cpus) {
    if (topology.find_cpu(cpu) == nullptr) missing.push_back(cpu);
  }
  if (missing.empty()) return topology.within(cpus);
  throw std::invalid_argument(
      fmt::format("--cpus: {} is offline, absent or not allowed to this process.\nChoose from {}.",
                  probes::format_id_list(missing), probes::format_id_list(topology.cpu_ids())));
}

std::set<std::size_t> last_level_caches(const probes::Topology& topology) {
  std::set<std::size_t> caches;
  for (const probes::Cpu& cpu : topology.cpus) caches.insert(cpu.cache);
  return caches;
}

Json last_level_cache_mb(const probes::Topology& topology) {
  double bytes = 0;
  for (std::size_t cache : last_level_caches(topology)) {
    if (cache < topology.cache_bytes.size())
      bytes += static_cast<double>(topology.cache_bytes[cache]);
  }
  return bytes > 0 ? Json(bytes / (1024 * 1024)) : Json();
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json topology_json(const probes::Topology& topology, Json json) {
  json["threads_per_core"] = topology.threads_per_core();
  json["kinds"] = Json::array();
  for (std::size_t index = 0; index < topology.kinds.size(); ++index) {
    const probes::CpuKind& kind = topology.kinds[index];
    json["kinds"].push_back({{"name", kind.name},
                             {"max_mhz", kind.max_mhz ? Json(*kind.max_mhz) : Json()},
                             {"cpus", topology.cpus_of_kind(static_cast<int>(index))}});
  }
  json["nodes"] = Json::array();
  for (const probes::MemoryNode& node : topology.nodes) {
    json["nodes"].push_back(
        {{"id", node.id},
         {"cpus", topology.cpus_of_node(node.id)},
         {"memory_mb", node.bytes ? Json(std::llround(*node.bytes / 1048576.0)) : Json()},
         {"distances", node.distances.empty() ? Json() : Json(node.distances)}});
  }
  return json;
}

}  // namespace

Machine find_machine(const SweepSpec& spec) {
  Machine machine;
  if (!spec.sysroot.empty()) machine.sysroot = probes::Sysroot(spec.sysroot);
  const bool from_sysroot = spec.dry_run && !machine.sysroot.is_live();
  machine.described = from_sysroot || !spec.topology_file.empty();
  if (!spec.topology_file.empty()) {
    machine.topology = probes::topology_from_xml(spec.topology_file);
  } else {
    machine.topology =
        from_sysroot ? probes::topology_from_sysroot(machine.sysroot) : probes::live_topology();
  }
  if (from_sysroot) machine.host = probes::describe_host(machine.sysroot);
  if (!machine.described) machine.host = probes::describe_host();
  if (spec.cpus) machine.topology = within_cpus(machine.topology, *spec.cpus);
  return machine;
}

Json settings_in_force(const probes::Sysroot& root) {
  const probes::SmtState smt = probes::read_smt(root);
  const auto turbo = probes::read_turbo(root);
  const auto policies = [&](const char* file) { return or_null(probes::policy_value(root, file)); };
  return {{"smt_active", or_null(smt.active)},
          {"smt_control", or_null(smt.control)},
          {"turbo", turbo ? Json(turbo->state) : Json()},
          {"frequency_driver", policies("scaling_driver")},
          {"governor", policies("scaling_governor")},
          {"energy_preference", policies("energy_performance_preference")}};
}

Json machine_json(const Machine& machine) {
  const probes::Topology& topology = machine.topology;
  return {{"hostname", or_null(machine.host.hostname)},
          {"cpu_model", topology.cpu_model.empty() ? Json() : Json(topology.cpu_model)},
          {"kernel", or_null(machine.host.kernel)},
          {"hypervisor", or_null(machine.host.hypervisor)},
          {"memory_mb", or_null(machine.host.memory_mb)},
          {"last_level_cache_mb", last_level_cache_mb(topology)},
          {"allowed_cpus", topology.cpu_ids()},
          {"cpu_quota", or_null(machine.host.cpu_quota)},
          {"topology",
           {{"packages", topology.packages()},
            {"numa_nodes", topology.nodes.size()},
            {"cores", topology.cores()},
            {"pus", topology.cpus.size()},
            {"last_level_caches", last_level_caches(topology).size()}}}};
}

Json machine_description(const Machine& machine) {
  Json json = machine_json(machine);
  json["topology"] = topology_json(machine.topology, json["topology"]);
  return json;
}

}  // namespace rigscale::cli
