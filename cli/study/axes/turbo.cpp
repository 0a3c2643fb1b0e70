// --turbo: whether cores may run above their base clock.
#include "probes/power/turbo.h"

#include <fmt/format.h>

#include "cli/study/axes/axis.h"
#include "cli/study/hardware.h"

namespace rigscale::cli {
namespace {

Outcome plan(const SweepSpec& spec, const Machine& machine, Point& point) {
  const std::string& wanted = point.settings.at("turbo");
  if (wanted == "as-is") return Done{};
  if (!settings_are_known(machine)) {
    point.notes.emplace_back("An XML file does not say whether turbo can be switched.");
    return Done{};
  }
  const auto turbo = probes::read_turbo(machine.sysroot);
  if (!turbo) return turbo.unavailable();
  if (turbo->state == wanted) {
    point.notes.push_back(fmt::format("turbo={} holds as found.", wanted));
    return Done{};
  }
  Outcome may = check_may_change(spec, machine, turbo->files, "turbo is " + turbo->state);
  if (may) point.notes.push_back(fmt::format("turbo={} is set in {}.", wanted, turbo->files[0]));
  return may;
}

Outcome holds(const probes::Sysroot& root, const std::string& wanted) {
  const auto turbo = probes::read_turbo(root);
  if (!turbo) return turbo.unavailable();
  if (turbo->state == wanted) return Done{};
  return Unavailable{fmt::format(
      "something else set turbo to {} during the sweep. Stop tuned, thermald or the like.",
      turbo->state)};
}

Outcome before_run(Point& point, Launch& launch) {
  const std::string& wanted = point.settings.at("turbo");
  if (wanted == "as-is" || !launch.spec.allow_system_changes) return Done{};
  return launch.hardware.change(launch, [&](probes::SystemChanges& changes) {
    return holds(changes.root(), wanted) ? Done{} : probes::set_turbo(changes, wanted == "on");
  });
}

Outcome after_run(const Point& point, const Launch& launch) {
  const std::string& wanted = point.settings.at("turbo");
  return wanted == "as-is" ? Done{} : holds(launch.machine.sysroot, wanted);
}

}  // namespace

Axis turbo_axis() {
  Axis axis = choice_axis("turbo", "Turbo boost", Values{"as-is", "on", "off"});
  axis.plan = plan;
  axis.before_run = before_run;
  axis.after_run = after_run;
  return axis;
}

}  // namespace rigscale::cli
