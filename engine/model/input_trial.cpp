#include "engine/model/input_trial.h"

#include <algorithm>

#include "engine/eval/float_mode.h"
#include "engine/eval/plan.h"
#include "engine/eval/run_node.h"

namespace rigscale::model {
namespace {

// The node in whose loop a per-vertex node's tiles are done.
std::uint32_t host_of(const Program& program, std::uint32_t node) {
  for (const Program::Heavy& heavy : program.heavies) {
    if (std::ranges::find(heavy.stages, program.nodes[node].record) != heavy.stages.end())
      return heavy.node;
  }
  return node;
}

void run_with_wrong_values(const Frame& frame, std::uint32_t node, std::span<const Slot> wrong) {
  std::vector<std::vector<float>> saved;
  for (const Slot& slot : wrong) {
    const std::span values(frame.values + slot.offset,
                           slot_floats(slot.type, slot.shape, frame.program->wide));
    saved.emplace_back(values.begin(), values.end());
    // A weight may be clamped to 0..1, so it must move within that range.
    for (float& value : values) value = value > 0.5f ? value * 0.125f : value * 0.125f + 0.75f;
  }
  run_node(frame, node);
  for (std::size_t each = wrong.size(); each-- > 0;)
    std::ranges::copy(saved[each], frame.values + wrong[each].offset);
}

}  // namespace

InputTrial::InputTrial(const Graph& graph, std::shared_ptr<const Program> program)
    : graph_(graph), program_(std::move(program)), node_of_(places_in(program_->graph_node)) {}

bool InputTrial::needs(NodeId node, std::span<const NodeId> from) {
  const NodeView view = graph_.node(node);
  if (view.type().category == Category::stand_in) return false;
  const std::uint32_t reader = node_of_[node];
  const Program::Heavy* heavy = program_->heavy(reader);
  if (heavy == nullptr || view.type().stateful || trials_left_ == 0) return true;

  const auto withheld = [&](Ref input) {
    return std::ranges::find(from, input.node) != from.end();
  };
  // No trial is spent on all that a node reads, or on the points that a deformer moves.
  if (std::ranges::all_of(view.inputs(), withheld)) return true;
  if (heavy->kernel->info.per_vertex && withheld(view.inputs()[0])) return true;
  std::vector<Slot> wrong;
  for (const Ref input : view.inputs()) {
    if (withheld(input)) wrong.push_back(program_->output_slot(node_of_[input.node], input.port));
  }

  if (!instance_) {
    nodes_ = make_plan(*program_, instance_.emplace(program_).changes()).nodes;
    checksum_ = play({}, kNoNode, kNoNode);
  }
  --trials_left_;
  return play(wrong, reader, host_of(*program_, reader)) != checksum_;
}

std::uint64_t InputTrial::play(std::span<const Slot> wrong, std::uint32_t reader,
                               std::uint32_t host) {
  const DefaultFloatMode mode;
  instance_->reset();
  std::uint64_t checksum = 0;
  // Consecutive frames, so that simulations take a step.
  for (const float seconds : {0.5f, 0.5f + 1.0f / 24}) {
    const Frame frame{program_.get(), instance_->values(), seconds, {}};
    for (const auto node : nodes_)
      node == reader || node == host ? run_with_wrong_values(frame, node, wrong)
                                     : run_node(frame, node);
    checksum = checksum * 31 + instance_->checksum();
  }
  return checksum;
}

}  // namespace rigscale::model
