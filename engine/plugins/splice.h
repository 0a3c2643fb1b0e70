// Puts nodes of plug-in types into a rig that does not name them, so that they can be checked and
// timed in a real graph.
#pragma once

#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/plugins/loader.h"

namespace rigscale {

// Adds several nodes of each type to a valid graph, all of them needed by an output, at places
// spread evenly over it. Returns one sentence per type that says what was added.
std::vector<std::string> splice_plugins(Graph& graph, const PluginTypes& types);

}  // namespace rigscale
