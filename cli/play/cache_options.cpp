#include "cli/play/cache_options.h"

#include <nlohmann/json.hpp>

#include "cli/study/axes/axis.h"

namespace rigscale::cli {

Axis cache_axis() { return choice_axis("cache", "Where poses are kept", Values{"off"}); }

std::vector<Option> cache_options() { return {}; }

void read_cache_options(const Arguments&, SweepSpec&, PlayOptions&) {}

std::shared_ptr<void> prepare_cache(Study&) { return {}; }

double cache_seconds(const Study&, const Point&) { return 0; }

void add_cache_method(const SweepSpec&, Json&) {}

void add_cache_figures(const Study&, const Point&, Json& json) { json["cache"] = nullptr; }

}  // namespace rigscale::cli
