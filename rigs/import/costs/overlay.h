// Lays the costs of a --costs file over a rig.
#pragma once

#include <string_view>

#include "rigs/import/costs/cost_file.h"
#include "rigs/rig.h"

namespace rigscale::costs {

// If any name matches, `rig` becomes the replay of its own shape with those costs; otherwise its
// graph is left alone. Either way its warnings and Work say how many matched.
//
// From events, a node's cost is the mean over its runs, less the time of other nodes nested in
// them.
void overlay_costs(const CostFile& file, std::string_view file_name, Rig& rig);

}  // namespace rigscale::costs
