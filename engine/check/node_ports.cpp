#include "engine/check/node_ports.h"

#include <xxhash.h>

#include <algorithm>

namespace rigscale::check {
namespace {

struct Stretch {
  std::size_t first, count;

  bool holds(std::size_t offset) const { return offset - first < count; }
};

Stretch whole(const Slot& slot) { return {slot.offset, port_floats(slot.type, slot.shape)}; }

Stretch state_of(const Program& program, std::uint32_t node) {
  const Program::Heavy* heavy = program.heavy(node);
  if (heavy == nullptr) return {0, 0};
  return {heavy->state, heavy->kernel->info.state_floats};
}

std::uint64_t hash_on(std::uint64_t hash, const float* values, Stretch stretch) {
  return XXH3_64bits_withSeed(values + stretch.first, stretch.count * sizeof(float), hash);
}

}  // namespace

NodePorts::NodePorts(const Graph& graph, const Program& program)
    : graph_(graph), program_(program), place_of_(places_in(program.graph_node)) {}

template <class Visit>
void NodePorts::for_each_input(std::uint32_t node, const Visit& visit) const {
  for (const Ref input : graph_.node(program_.graph_node[node]).inputs()) {
    visit(whole(program_.output_slot(place_of_[input.node], input.port)));
  }
}

template <class Visit>
void NodePorts::for_each_output_stretch(std::uint32_t node, const Visit& visit) const {
  for (std::uint32_t port = 0; port < program_.type_of(node).outputs.size(); ++port) {
    const Slot slot = program_.output_slot(node, port);
    if (slot.type != PortType::points) {
      visit(slot.type == PortType::vec3 ? Stretch{slot.offset, 3} : whole(slot));
      continue;
    }
    const std::size_t full = slot.shape.count / kBlockVertices * block_floats(slot.shape);
    const std::size_t last_lanes = slot.shape.count % kBlockVertices;
    visit(Stretch{slot.offset, full});
    for (std::size_t row = 0; last_lanes > 0 && row < block_floats(slot.shape);
         row += kBlockVertices) {
      visit(Stretch{slot.offset + full + row, last_lanes});
    }
  }
}

std::uint64_t NodePorts::digest(const float* values, std::uint32_t node) const {
  std::uint64_t hash = 0;
  for_each_output_stretch(node, [&](Stretch stretch) { hash = hash_on(hash, values, stretch); });
  return hash;
}

std::uint64_t NodePorts::surroundings_digest(const float* values, std::uint32_t node) const {
  std::uint64_t hash = 0;
  for_each_input(node, [&](Stretch stretch) { hash = hash_on(hash, values, stretch); });
  std::vector<Stretch> own{state_of(program_, node)};
  for (std::uint32_t port = 0; port < program_.type_of(node).outputs.size(); ++port) {
    own.push_back(whole(program_.output_slot(node, port)));
  }
  for (const Stretch stretch : own) {
    // An instance has one spare block past its last value.
    const std::size_t end = stretch.first + stretch.count;
    for (std::size_t offset = end; offset < end + kBlockVertices; ++offset) {
      if (std::ranges::any_of(own, [&](Stretch other) { return other.holds(offset); })) continue;
      hash = hash_on(hash, values, {offset, 1});
    }
  }
  return hash;
}

void NodePorts::fill_outputs(float* values, std::uint32_t node, float with) const {
  for_each_output_stretch(
      node, [&](Stretch stretch) { std::fill_n(values + stretch.first, stretch.count, with); });
}

bool NodePorts::outputs_hold(const float* values, std::uint32_t node, float value) const {
  std::size_t found = 0;
  for_each_output_stretch(node, [&](Stretch stretch) {
    found += std::ranges::count(std::span(values + stretch.first, stretch.count), value);
  });
  return found > 0;
}

void NodePorts::replace_in_outputs(float* values, std::uint32_t node, float value,
                                   float with) const {
  for_each_output_stretch(node, [&](Stretch stretch) {
    std::ranges::replace(std::span(values + stretch.first, stretch.count), value, with);
  });
}

void NodePorts::copy_inputs(const float* from, float* to, std::uint32_t node) const {
  for_each_input(node, [&](Stretch stretch) {
    std::copy_n(from + stretch.first, stretch.count, to + stretch.first);
  });
}

std::span<float> NodePorts::history(float* values, std::uint32_t node) const {
  if (!program_.type_of(node).stateful) return {};
  const Stretch state = state_of(program_, node);
  return {values + state.first, state.count};
}

std::size_t NodePorts::bytes(std::uint32_t node) const {
  std::size_t floats = state_of(program_, node).count;
  const auto add = [&](Stretch stretch) { floats += stretch.count; };
  for_each_input(node, add);
  for_each_output_stretch(node, add);
  return floats * sizeof(float);
}

}  // namespace rigscale::check
