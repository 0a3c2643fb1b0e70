// The pose cache as the parent of a sweep sees it: its options, and its figures in the result.
#pragma once

#include <vector>

#include "cli/commands/command.h"
#include "cli/play/options.h"
#include "cli/study/study.h"

namespace rigscale::cli {

std::vector<Option> cache_options();

// Checks them, and adds what the runs need to `options`. Throws std::invalid_argument.
void read_cache_options(const Arguments& arguments, SweepSpec& spec, PlayOptions& options);

// About how much longer the cache makes one run of the point.
double cache_seconds(const Study& study, const Point& point);

// To the result's `method`, and to the JSON of a point in any state.
void add_cache_method(const SweepSpec& spec, Json& method);
void add_cache_figures(const Study& study, const Point& point, Json& json);

}  // namespace rigscale::cli
