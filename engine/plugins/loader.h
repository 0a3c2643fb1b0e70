// Loads a studio's node types from a shared library written against include/rigscale/plugin.h.
#pragma once

#include <string>
#include <vector>

#include "engine/plugins/plugin_type.h"

namespace rigscale {

using PluginTypes = std::vector<PluginType>;

// The types of all `libraries`, which are paths: a bare name is a file in the current folder. A
// library named twice is loaded once, and stays loaded until the process ends. Throws
// std::invalid_argument for a file that is not a plug-in, another version of the interface, a
// malformed type, or two types of one name.
PluginTypes load_plugins(const std::vector<std::string>& libraries);

}  // namespace rigscale
