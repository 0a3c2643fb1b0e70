// --numa: which nodes hold the rig's memory.
#include "cli/study/axes/numa.h"

#include <fmt/format.h>

#include <stdexcept>

#include "cli/study/axes/axis.h"
#include "probes/system/text.h"

namespace rigscale::cli {
namespace {

const Values kNames{"default", "local", "interleave", "remote", "bind:N"};

int count(const Settings& settings, const char* axis) {
  return static_cast<int>(number_setting(settings, axis));
}

std::vector<probes::NodeTeam> teams_for(const probes::Topology& topology, const Settings& settings,
                                        const probes::Placement& placement) {
  if (settings.at("numa") != "local") return {};
  return probes::split_by_node(topology, placement, count(settings, "threads"),
                               count(settings, "characters"));
}

std::string describe_local(const Point& point, const probes::NumaPlan& memory) {
  const std::string nodes = probes::format_id_list(memory.nodes);
  if (point.topology.nodes.size() == 1) return "numa=local holds as found: there is one node.";
  if (memory.nodes.size() == 1) return fmt::format("Memory is bound to node {}.", nodes);
  if (!teams_for(point.topology, point.settings, memory.placement).empty()) {
    return fmt::format("Nodes {} each have an arena, a copy of the rig and their own characters.",
                       nodes);
  }
  return fmt::format(
      "The threads span nodes {} but share their characters, so each page is local only to the "
      "thread that touched it first. With a character for each node, each gets its own arena.",
      nodes);
}

Outcome plan(const SweepSpec& /*spec*/, const Machine& /*machine*/, Point& point) {
  if (point.settings.at("numa") == "default") return Done{};
  const auto memory = plan_memory(point.topology, point.settings, {point.cpus, point.pinned});
  if (!memory) return memory.unavailable();
  if (memory->placement.cpus != point.cpus) {
    point.cpus = memory->placement.cpus;
    point.notes.push_back(
        fmt::format("The threads are kept to CPUs {}: the fewest nodes that hold them.",
                    probes::format_id_list(point.cpus)));
  }
  point.memory_nodes = memory->nodes;
  if (point.settings.at("numa") == "local") {
    point.notes.push_back(describe_local(point, *memory));
  } else {
    const bool spread = memory->policy.mode == probes::MemoryPolicy::kInterleave;
    point.notes.push_back(fmt::format("Memory is {} {}.",
                                      spread ? "interleaved over nodes" : "bound to node",
                                      probes::format_id_list(memory->nodes)));
  }
  return Done{};
}

Outcome apply(const RunRequest& request, RunSetup& setup) {
  if (request.cpus.empty() || request.settings.at("numa") == "default") return Done{};
  const probes::Topology topology = probes::live_topology();
  const auto memory = plan_memory(topology, request.settings, {request.cpus, request.pinned});
  if (!memory) return memory.unavailable();
  setup.memory_nodes = memory->nodes;
  setup.teams = teams_for(topology, request.settings, memory->placement);
  return probes::set_memory_policy(memory->policy);
}

}  // namespace

probes::Maybe<probes::NumaPlan> plan_memory(const probes::Topology& topology,
                                            const Settings& settings,
                                            const probes::Placement& placement) {
  const auto choice = probes::parse_numa_choice(settings.at("numa"));
  return probes::plan_numa(topology, placement, count(settings, "threads"),
                           choice.value_or(probes::NumaChoice{}));
}

Axis numa_axis() {
  Axis axis = choice_axis("numa", "Where memory goes", kNames);
  axis.parse = [named = axis.parse](const std::string& place, const std::string& item) -> Values {
    if (!item.starts_with("bind")) return named(place, item);
    if (const auto choice = probes::parse_numa_choice(item)) {
      return {fmt::format("bind:{}", choice->node)};
    }
    throw std::invalid_argument(
        fmt::format("{}: '{}' does not name one node.\nWrite it like bind:0.", place, item));
  };
  axis.plan = plan;
  axis.apply = apply;
  return axis;
}

}  // namespace rigscale::cli
