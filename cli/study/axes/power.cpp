// --power: the frequency governor, the energy preference and the depth of idle states.
#include <fmt/format.h>

#include <array>

#include "cli/study/axes/axis.h"
#include "cli/study/hardware.h"
#include "probes/power/cpufreq.h"
#include "probes/power/power_mode.h"
#include "probes/system/text.h"

namespace rigscale::cli {
namespace {

// After "as-is", in the order of probes::PowerMode.
constexpr std::array<std::string_view, 4> kNames{"as-is", "performance", "balanced", "powersave"};

bool is_as_is(const Point& point) { return point.settings.at("power") == kNames[0]; }

probes::Maybe<probes::PowerSettings> settings_for(const Machine& machine, const Point& point) {
  const auto modes = std::span(kNames).subspan(1);
  return probes::plan_power(machine.sysroot,
                            enumerator<probes::PowerMode>(modes, point.settings.at("power")));
}

std::string describe(const Point& point, const probes::PowerSettings& settings) {
  std::string note =
      fmt::format("power={} {}: governor {}", point.settings.at("power"),
                  settings.in_force ? "holds as found" : "is set", settings.governor);
  if (settings.preference) note += ", energy preference " + *settings.preference;
  if (!settings.holds_lowest_clock) return note + ".";
  return note + ", which on this driver holds the lowest clock. power=balanced follows the load.";
}

Outcome plan(const SweepSpec& spec, const Machine& machine, Point& point) {
  if (is_as_is(point)) return Done{};
  if (!settings_are_known(machine)) {
    point.notes.emplace_back("An XML file does not say whether the power mode can be set.");
    return Done{};
  }
  const auto settings = settings_for(machine, point);
  if (!settings) return settings.unavailable();
  if (!settings->in_force) {
    const auto value = [&](const char* file) {
      return probes::policy_value(machine.sysroot, file);
    };
    std::string found = "the governor is " + value("scaling_governor").value_or("unknown");
    if (const auto preference = value("energy_performance_preference")) {
      found += " with the preference " + *preference;
    }
    if (Outcome may = check_may_change(spec, machine, settings->files, found); !may) return may;
  }
  point.notes.push_back(describe(point, *settings));
  if (settings->idle_latency_us && !spec.allow_system_changes) {
    point.notes.emplace_back("Idle states are left as found; --allow-system-changes limits them.");
  }
  return Done{};
}

// The governor is the main part of the mode, so a refusal here is noted and the run goes on.
void limit_idle_states(int latency_us, Point& point, Launch& launch) {
  auto request = probes::limit_idle_latency(launch.machine.sysroot, latency_us);
  const std::string note =
      request ? fmt::format("Idle states are limited to an exit latency of {} us.", latency_us)
              : fmt::format("Idle states could not be limited ({}).", request.reason());
  if (!probes::contains(point.notes, note)) point.notes.push_back(note);
  if (request) launch.guards.push_back(std::make_shared<probes::Descriptor>(std::move(*request)));
}

Outcome before_run(Point& point, Launch& launch) {
  if (is_as_is(point) || !launch.spec.allow_system_changes) return Done{};
  return launch.hardware.change(launch, [&](probes::SystemChanges& changes) -> Outcome {
    const auto settings = settings_for(launch.machine, point);
    if (!settings) return settings.unavailable();
    Outcome set = settings->in_force ? Done{} : probes::set_power(changes, *settings);
    if (const auto latency_us = settings->idle_latency_us; set && latency_us) {
      limit_idle_states(*latency_us, point, launch);
    }
    return set;
  });
}

Outcome after_run(const Point& point, const Launch& launch) {
  if (is_as_is(point)) return Done{};
  const auto settings = settings_for(launch.machine, point);
  if (settings && settings->in_force) return Done{};
  return Unavailable{
      "something else changed the governor or preference during the sweep. Stop tuned, "
      "power-profiles-daemon or the like."};
}

}  // namespace

Axis power_axis() {
  Axis axis = choice_axis("power", "Power mode", kNames);
  axis.plan = plan;
  axis.before_run = before_run;
  axis.after_run = after_run;
  return axis;
}

}  // namespace rigscale::cli
