// Shows a farm's result: findings first, and the nodes that stand out before the others.
#pragma once

#include <string>

#include "reports/farm/farm.h"

namespace rigscale::reports::farm {

std::string farm_text(const Farm& farm);
std::string farm_markdown(const Farm& farm);
std::string farm_html(const Farm& farm);

// Sweeps and audits as `report` writes them; for machines, one row for each node and measure.
std::string farm_csv(const Farm& farm);

}  // namespace rigscale::reports::farm
