#include "cli/study/study.h"

#include <algorithm>

#include "cli/study/axes/axis.h"

namespace rigscale::cli {

void Point::add_run(Run run) {
  runs.push_back(std::move(run));
  std::vector<std::vector<double>> runs_ms;
  runs_ms.reserve(runs.size());
  for (const Run& each : runs) runs_ms.push_back(each.frames_ms);
  summary = reports::summarize(runs_ms);
}

std::vector<std::string> swept_axes(const Study& study) {
  std::vector<std::string> names;
  for (const Axis& axis : axes_of(study.spec)) {
    const auto differs = [&](const Point& point) {
      return point.settings.at(axis.name) != study.points.front().settings.at(axis.name);
    };
    if (std::any_of(study.points.begin(), study.points.end(), differs)) names.push_back(axis.name);
  }
  return names;
}

std::string point_name(const Study& study, const Point& point,
                       const std::vector<std::string>& axes) {
  std::string name = study.spec.contents[point.rig].rig;
  for (const std::string& axis : axes) name += " " + axis + "=" + point.settings.at(axis);
  return name;
}

}  // namespace rigscale::cli
