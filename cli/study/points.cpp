#include "cli/study/points.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "cli/study/axes/axis.h"

namespace rigscale::cli {
namespace {

// A point with the axes so far, and its place in the final order.
struct Partial {
  Point point;
  std::vector<std::size_t> rank;
};

Values values_at(const Axis& axis, const SweepSpec& spec, const Machine& machine,
                 const Point& point) {
  if (axis.expand == nullptr) return spec.axes.at(axis.name);
  Values values;
  std::set<std::string> seen;
  for (const std::string& typed : spec.axes.at(axis.name)) {
    for (const std::string& value : axis.expand(typed, machine, point)) {
      if (seen.insert(value).second) values.push_back(value);
    }
  }
  return values;
}

void plan(const Axis& axis, const SweepSpec& spec, const Machine& machine, Point& point) {
  if (axis.plan == nullptr || point.status == Status::kSkipped) return;
  const Outcome planned = axis.plan(spec, machine, point);
  if (planned) return;
  point.status = Status::kSkipped;
  point.reason = skip_reason(axis, point.settings, planned);
}

std::vector<Partial> multiply(const std::vector<Partial>& partials, const Axis& axis,
                              const SweepSpec& spec, const Machine& machine) {
  std::vector<Partial> product;
  for (const Partial& partial : partials) {
    const Values values = values_at(axis, spec, machine, partial.point);
    if (product.size() + values.size() > kMostPoints) {
      throw std::invalid_argument(fmt::format(
          "--{}: its {} values take the sweep past {} points.\nSplit it into smaller sweeps.",
          axis.name, values.size(), kMostPoints));
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      Partial& next = product.emplace_back(partial);
      next.point.settings[axis.name] = values[i];
      if (axis.name != "threads") next.rank.push_back(i);
      plan(axis, spec, machine, next.point);
    }
  }
  return product;
}

void link_baselines(std::vector<Point>& points) {
  const auto all_but_threads = [](const Point& point) {
    std::pair key(point.rig, point.settings);
    key.second.erase("threads");
    return key;
  };
  std::map<std::pair<std::size_t, Settings>, std::optional<std::size_t>> baselines;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (points[i].threads() == 1) baselines[all_but_threads(points[i])] = i;
  }
  for (Point& point : points) point.baseline = baselines[all_but_threads(point)];
}

}  // namespace

std::vector<Point> plan_points(const SweepSpec& spec, const Machine& machine) {
  std::vector<Partial> partials;
  partials.reserve(spec.contents.size());
  for (std::size_t rig = 0; rig < spec.contents.size(); ++rig) {
    partials.push_back({{.rig = rig, .topology = machine.topology}, {rig}});
  }
  for (const Axis& axis : axes_of(spec)) partials = multiply(partials, axis, spec, machine);
  std::stable_sort(partials.begin(), partials.end(),
                   [](const Partial& a, const Partial& b) { return a.rank < b.rank; });
  std::vector<Point> points;
  points.reserve(partials.size());
  for (Partial& partial : partials) points.push_back(std::move(partial.point));
  link_baselines(points);
  return points;
}

}  // namespace rigscale::cli
