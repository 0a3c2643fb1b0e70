#include "cli/study/hardware.h"

#include <nlohmann/json.hpp>

namespace rigscale::cli {

Hardware::Hardware(Study& /*study*/) {}

void Hardware::finish(Study& /*study*/) {}

void add_hardware_figures(const Study& /*study*/, const Point& point, Json& json) {
  json["observed"] = point.runs.empty() ? Json::object() : *point.runs.back().probes;
  json["counters"] = Json::object();
}

}  // namespace rigscale::cli
