// --affinity: which CPUs the threads run on.
#include <fmt/format.h>

#include <array>

#include "cli/study/axes/axis.h"
#include "cli/study/axes/smt.h"
#include "probes/affinity/pinning.h"
#include "probes/affinity/placement.h"

namespace rigscale::cli {
namespace {

constexpr std::array<std::string_view, 3> kNames{"none", "compact", "scatter"};

Outcome plan(const SweepSpec& spec, const Machine& machine, Point& point) {
  const bool thinned = point.topology.cpus.size() < machine.topology.cpus.size();
  if (thinned && point.threads() > point.topology.cores()) {
    return Unavailable{fmt::format(
        "smt=off leaves {} cores, too few for {} threads. `max` counts the cores under smt=off.",
        point.topology.cores(), point.threads())};
  }
  const auto affinity = enumerator<probes::Affinity>(kNames, point.settings.at("affinity"));
  const auto placement = probes::place(point.topology, affinity, point.threads());
  if (!placement) return placement.unavailable();
  point.cpus = placement->cpus;
  point.pinned = placement->pinned;
  return check_smt_is_distinct(spec, machine, point);
}

Outcome apply(const RunRequest& request, RunSetup& /*setup*/) {
  return request.cpus.empty() ? Done{} : probes::pin_this_thread(request.cpus);
}

}  // namespace

Axis affinity_axis() {
  Axis axis = choice_axis("affinity", "How threads are pinned", kNames);
  axis.plan = plan;
  axis.apply = apply;
  return axis;
}

}  // namespace rigscale::cli
