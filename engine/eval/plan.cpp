#include "engine/eval/plan.h"

#include <numeric>

#include "engine/eval/tasking.h"

namespace rigscale {
namespace {

// Clears the flags of edited controls, whose values are already in place.
NodeFlags propagate_dirty(const Program& program, const Changes& changes) {
  NodeFlags dirty = changes.stale ? *changes.stale : NodeFlags(program.nodes.size(), 1);
  if (changes.time) {
    for (const auto node : program.time_readers) dirty[node] = 1;
  }
  for (const auto node : changes.edited) dirty[node] = 1;
  for (std::uint32_t node = 0; node < dirty.size(); ++node) {
    if (dirty[node] == 0) continue;
    for (const auto reader : program.successors[node]) dirty[reader] = 1;
  }
  for (const auto node : changes.edited) dirty[node] = 0;
  return dirty;
}

NodeFlags mark_needed(const Program& program, const Changes& changes, const NodeFlags& dirty) {
  NodeFlags needed(dirty.size());
  for (std::size_t output = 0; output < program.outputs.size(); ++output) {
    needed[program.outputs[output].slot.node] |= changes.visible[output];
  }
  for (std::uint32_t node = needed.size(); node-- > 0;) {
    needed[node] &= dirty[node];
    if (needed[node] == 0) continue;
    for (const auto input : program.predecessors[node]) needed[input] = 1;
  }
  return needed;
}

}  // namespace

bool splits_itself(const Program& program, std::uint32_t node) {
  if (program.cost_ns[node] < kWorthSplittingNs) return false;
  const Program::Heavy* heavy = program.heavy(node);
  return heavy != nullptr && (heavy->kernel->info.parallel || !heavy->stages.empty());
}

void count_node(const Program& program, std::uint32_t node, FrameStats& stats) {
  ++stats.nodes_evaluated;
  const Program::Heavy* heavy = program.heavy(node);
  if (heavy == nullptr) {
    // A light node's inputs were written moments ago, and a stack has one output.
    const Program::Operation& operation = program.operation_of(node);
    const std::uint32_t* record = &program.records[program.nodes[node].record];
    const bool in_place = operation.input_bytes > 0 && record[0] == record[1];
    stats.bytes += operation.record_words * sizeof(float) + (in_place ? 0 : operation.output_bytes);
  } else if (!heavy->kernel->info.per_vertex) {
    stats.bytes += heavy->kernel->info.bytes;
  } else if (heavy->stages.empty()) {
    --stats.nodes_excess;  // wraps for now; the end of the run adds it back
  } else {
    stats.nodes_excess += heavy->stages.size() - 1;
    stats.bytes += 2 * port_floats(PortType::points, heavy->shape) * sizeof(float);
    for (const auto stage : heavy->stages) stats.bytes += program.heavies[stage].kernel->info.bytes;
  }
}

Plan make_plan(const Program& program, const Changes& changes) {
  NodeFlags dirty = propagate_dirty(program, changes);
  const NodeFlags needed = mark_needed(program, changes, dirty);
  Plan plan;
  for (std::uint32_t node = 0; node < needed.size(); ++node) {
    if (needed[node] == 0) continue;
    dirty[node] = 0;
    plan.nodes.push_back(node);
    plan.cost_ns += program.cost_ns[node];
    plan.splits |= splits_itself(program, node);
    count_node(program, node, plan.stats);
  }
  plan.stale = std::make_shared<const NodeFlags>(std::move(dirty));
  return plan;
}

TaskGraph make_tasks(const Program& program, const Plan& plan,
                     std::span<const std::uint32_t> group_of) {
  std::vector<std::uint32_t> task_of_group(group_of.size());
  for (const auto node : plan.nodes) task_of_group[group_of[node]] = 1;
  std::uint32_t count = 0;
  for (auto& task : task_of_group) task = task != 0 ? count++ : kNoNode;

  std::vector<std::uint32_t> task_of(group_of.size(), kNoNode);
  for (const auto node : plan.nodes) task_of[node] = task_of_group[group_of[node]];

  TaskGraph tasks;
  tasks.nodes = Adjacency::members(task_of, count);
  tasks.predecessors = program.predecessors.between(tasks.nodes, task_of);
  tasks.successors = tasks.predecessors.reversed();
  for (std::uint32_t task = 0; task < count; ++task) {
    if (tasks.predecessors[task].empty()) tasks.roots.push_back(task);
  }
  return tasks;
}

std::vector<std::uint32_t> group_by_node(const Program& program) {
  std::vector<std::uint32_t> groups(program.nodes.size());
  std::iota(groups.begin(), groups.end(), 0);
  return groups;
}

std::vector<std::uint32_t> group_by_chain(const Program& program) {
  std::vector<std::uint32_t> groups = group_by_node(program);
  for (std::uint32_t node = 0; node < groups.size(); ++node) {
    if (continues_chain(program.predecessors, program.successors, node)) {
      groups[node] = groups[program.predecessors[node][0]];
    }
  }
  return groups;
}

}  // namespace rigscale
