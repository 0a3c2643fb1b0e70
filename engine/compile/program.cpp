#include "engine/compile/program.h"

namespace rigscale {

Slot Program::output_slot(std::uint32_t node, std::uint32_t port) const {
  const std::vector<Port>& ports = type_of(node).outputs;
  if (const Heavy* entry = heavy(node)) {
    return {node, records[entry->outputs + port], ports[port].type, entry->shape};
  }
  std::uint32_t offset = records[nodes[node].record];
  for (std::uint32_t earlier = 0; earlier < port; ++earlier) {
    offset += slot_floats(ports[earlier].type, {}, wide);
  }
  return {node, offset, ports[port].type, {}};
}

std::optional<std::size_t> Program::find_control(std::string_view name) const {
  for (std::size_t index = 0; index < controls.size(); ++index) {
    if (controls[index].name == name) return index;
  }
  return std::nullopt;
}

}  // namespace rigscale
