// The draw figures of `play` in each format. Each is empty for a result in which nothing was drawn.
#pragma once

#include <string>

#include "reports/analysis/series.h"

namespace rigscale::reports {

// Each starts with an empty line.
std::string drawing_text(const Study& study);
std::string drawing_markdown(const Study& study);

// Sections of the page: one picture for each rig; and the stages, with what was drawn.
std::string pictures_panel(const Study& study);
std::string drawing_panel(const Study& study);

// Finished CSV fields by column.
NamedTexts drawing_fields(const Result& result, const Point& point);

}  // namespace rigscale::reports
