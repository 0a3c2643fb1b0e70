// The tables and lists that all formats show of drawn points, as unescaped text.
#pragma once

#include "reports/analysis/series.h"
#include "reports/formats/table.h"

namespace rigscale::reports {

// The time of each stage, the one that limits, and the gain over the host-application baseline.
Table stages_table(const Study& study);

// Calls, primitives, the share in view and bytes uploaded, for each frame.
Table drawn_table(const Study& study);

// The scene's size, and the cost of its first frame.
Table scene_table(const Study& study);

// The renderer, what each pick found, and where pictures were saved.
NamedTexts drawing_facts(const Study& study);

}  // namespace rigscale::reports
