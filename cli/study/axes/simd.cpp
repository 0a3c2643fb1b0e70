// --simd: the instruction set of the kernels.
#include "engine/nodes/simd.h"

#include <fmt/format.h>

#include "cli/study/axes/axis.h"

namespace rigscale::cli {
namespace {

probes::Maybe<SimdTarget> target_of(const Settings& settings) {
  const std::string& name = settings.at("simd");
  if (name == "best") return best_simd_target();
  Values supported;
  for (const SimdTarget& target : simd_targets()) {
    if (!target.supported) continue;
    if (target.name == name) return target;
    supported.push_back(target.name);
  }
  return Unavailable{
      fmt::format("this processor lacks {}. It can run {}.", name, fmt::join(supported, ", "))};
}

Outcome plan(const SweepSpec& /*spec*/, const Machine& machine, Point& point) {
  // A topology does not say which instructions its processor has.
  if (machine.described) return Done{};
  const probes::Maybe<SimdTarget> target = target_of(point.settings);
  if (!target) return target.unavailable();
  return Done{};
}

Outcome apply(const RunRequest& request, RunSetup& setup) {
  const probes::Maybe<SimdTarget> target = target_of(request.settings);
  if (!target) return target.unavailable();
  setup.compile.kernels.simd_target = target->target;
  setup.used["simd"] = target->name;
  return Done{};
}

}  // namespace

Axis simd_axis() {
  Values names{"best"};
  for (const SimdTarget& target : simd_targets()) names.push_back(target.name);
  Axis axis = choice_axis("simd", "Instruction set", names);
  axis.plan = plan;
  axis.apply = apply;
  return axis;
}

}  // namespace rigscale::cli
