// What `play` adds to a sweep's result.
#pragma once

#include "cli/study/study.h"

namespace rigscale::cli {

void add_play_method(const SweepSpec& spec, Json& method);

// Every figure is there, and null until the point is measured.
void add_play_figures(const Study& study, const Point& point, Json& json);

}  // namespace rigscale::cli
