// The importers of graphs that are replayed by shape and cost. Windows-1252 is accepted.
#pragma once

#include <string_view>

#include "rigs/import/importer.h"

namespace rigscale {

bool is_cost_graph(std::string_view bytes);
Rig import_cost_graph(const ImportJob& job);

bool is_dot(std::string_view bytes);
Rig import_dot(const ImportJob& job);

// A .ma scene, or a dump of the evaluation graph.
bool is_maya(std::string_view bytes);
Rig import_maya(const ImportJob& job);

}  // namespace rigscale
