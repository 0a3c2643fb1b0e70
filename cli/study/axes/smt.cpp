// --smt: whether threads may share a core. "off" is met by the kernel's switch where that is
// allowed, and otherwise by using one CPU of each core.
#include "cli/study/axes/smt.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/study/hardware.h"
#include "probes/affinity/placement.h"
#include "probes/power/smt_switch.h"
#include "probes/system/text.h"

namespace rigscale::cli {
namespace {

// Unavailable says why SMT cannot be switched off in the kernel.
Outcome can_switch_off(const SweepSpec& spec, const Machine& machine) {
  if (!spec.allow_system_changes) {
    return Unavailable{"--allow-system-changes would use the kernel's switch."};
  }
  if (!settings_are_known(machine)) return Unavailable{"an XML file shows no SMT switch."};
  if (std::ranges::none_of(machine.topology.cpus, &probes::Cpu::primary)) {
    return Unavailable{"the kernel's switch would take all the allowed CPUs offline."};
  }
  return probes::check_smt_switch(machine.sysroot);
}

Outcome plan_off(const SweepSpec& spec, const Machine& machine, Point& point) {
  const bool has_siblings = point.topology.threads_per_core() > 1;
  const bool active =
      settings_are_known(machine) && probes::read_smt(machine.sysroot).active == true;
  if (!has_siblings && !active) {
    point.notes.emplace_back("smt=off holds as found: each core has one CPU.");
  } else if (const Outcome kernel = can_switch_off(spec, machine)) {
    point.smt_method = "kernel";
    std::erase_if(point.topology.cpus, [](const probes::Cpu& cpu) { return !cpu.primary; });
    point.notes.emplace_back("smt=off is met by the kernel's switch: sibling CPUs go offline.");
  } else {
    point.smt_method = "placement";
    point.topology = probes::one_thread_per_core(point.topology);
    point.notes.push_back(
        "smt=off is met by placement: one thread per core, while the siblings stay online; " +
        kernel.reason());
  }
  return Done{};
}

// Offline CPUs show no topology, so they are brought online for a moment to plan with.
probes::Maybe<probes::Topology> topology_with_smt(const SweepSpec& spec, const Machine& machine) {
  auto changes = probes::SystemChanges::begin(machine.sysroot);
  if (!changes) return changes.unavailable();
  if (const Outcome on = probes::set_smt(**changes, true); !on) return on.unavailable();
  const probes::Topology topology = probes::live_topology();
  return spec.cpus ? topology.within(*spec.cpus) : topology;
}

Outcome plan_switch_on(const SweepSpec& spec, const Machine& machine, Point& point) {
  if (Outcome may = check_may_change(spec, machine, {}, "the kernel has SMT off"); !may) return may;
  if (Outcome usable = probes::check_smt_switch(machine.sysroot); !usable) return usable;
  point.smt_method = "kernel";
  point.notes.emplace_back("smt=on is met by the kernel's switch: sibling CPUs come online.");
  if (spec.dry_run) {
    point.notes.emplace_back("A dry run cannot see the offline siblings, so `cpus` lacks them.");
    return Done{};
  }
  auto topology = topology_with_smt(spec, machine);
  if (!topology) return topology.unavailable();
  point.topology = std::move(*topology);
  if (point.topology.threads_per_core() > 1) return Done{};
  return Unavailable{"the sibling CPUs are outside those allowed. Widen --cpus or the cpuset."};
}

Outcome plan_on(const SweepSpec& spec, const Machine& machine, Point& point) {
  if (point.topology.threads_per_core() > 1) return Done{};
  const probes::SmtState state =
      settings_are_known(machine) ? probes::read_smt(machine.sysroot) : probes::SmtState{};
  if (state.control == "off") return plan_switch_on(spec, machine, point);
  if (state.control == "forceoff") return probes::check_smt_switch(machine.sysroot);
  return Unavailable{
      "no core has two usable CPUs, so this would be the same as smt=off. Enable SMT in the BIOS "
      "or hypervisor, and keep the siblings in --cpus."};
}

Outcome plan(const SweepSpec& spec, const Machine& machine, Point& point) {
  const std::string& value = point.settings.at("smt");
  if (value == "as-is") return Done{};
  return value == "on" ? plan_on(spec, machine, point) : plan_off(spec, machine, point);
}

}  // namespace

Outcome apply_smt(Point& point, Launch& launch) {
  if (point.smt_method != "kernel") return Done{};
  return launch.hardware.change(launch, [&](probes::SystemChanges& changes) {
    return probes::set_smt(changes, point.settings.at("smt") == "on");
  });
}

Outcome check_smt_is_distinct(const SweepSpec& spec, const Machine& machine, Point& point) {
  const bool compared = point.settings.at("smt") == "on" && point.smt_method != "kernel" &&
                        probes::contains(spec.axes.at("smt"), "off");
  if (!compared || !point.pinned || probes::shares_a_core(point.topology, point.cpus) ||
      can_switch_off(spec, machine)) {
    return Done{};
  }
  // The other thread counts of smt=on have no speed-up without their one-thread point.
  if (point.threads() == 1 && spec.axes.at("threads") != Values{"1"}) {
    point.notes.emplace_back(
        "One pinned thread is the same with smt on and off; this is only the base of speed-ups.");
    return Done{};
  }
  return Unavailable{fmt::format(
      "with {} thread(s) no core is shared, so smt=on would be the same configuration as smt=off. "
      "Use more threads, --affinity none, or --allow-system-changes.",
      point.threads())};
}

Axis smt_axis() {
  Axis axis = choice_axis("smt", "Hyperthreading", Values{"as-is", "on", "off"});
  axis.plan = plan;
  axis.before_run = apply_smt;
  return axis;
}

}  // namespace rigscale::cli
