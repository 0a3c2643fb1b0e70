// Wraps a plug-in's description of a node type as one of the engine's own.
#pragma once

#include <memory>
#include <vector>

#include "engine/graph/node_type.h"

struct RigscaleNodeType;

namespace rigscale {

struct PluginType {
  std::shared_ptr<const NodeType> type;
  std::vector<float> default_params;
};

// Throws std::invalid_argument with what is wrong, such as "it has no outputs".
PluginType wrap_plugin_type(const RigscaleNodeType& source);

// The input whose Shape a plug-in node's array outputs have; inputs.size() if there is none.
std::size_t first_array_input(const NodeType& type);

}  // namespace rigscale
