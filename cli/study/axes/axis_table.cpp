// The list of axes.
#include "cli/study/axes/axis.h"

// One line per axis: AXIS(name) stands for name_axis(), defined in name.cpp. An axis that narrows a
// point's CPUs comes before `threads`, and one that needs to know them comes after `affinity`.
// clang-format off
#define RIGSCALE_AXES(AXIS) \
  AXIS(smt) \
  AXIS(threads) \
  AXIS(affinity) \
  AXIS(allocator) \
  AXIS(pace) \
  AXIS(characters) \
  AXIS(numa) \
  AXIS(turbo) \
  AXIS(power) \
  AXIS(load) \
  AXIS(resolution) \
  AXIS(scenario) \
  AXIS(scheduler) \
  AXIS(threading) \
  AXIS(simd) \
  AXIS(transforms) \
  /* end of the list */

// Those that `play` adds are defined in cli/play.
#define RIGSCALE_PLAY_AXES(AXIS) \
  AXIS(draw) \
  AXIS(cull) \
  AXIS(lod) \
  AXIS(subdiv) \
  AXIS(refine) \
  AXIS(overlap) \
  AXIS(style) \
  AXIS(size) \
  AXIS(cache) \
  AXIS(workers) \
  /* end of the list */
// clang-format on

namespace rigscale::cli {

#define RIGSCALE_DECLARE(name) Axis name##_axis();
RIGSCALE_AXES(RIGSCALE_DECLARE)
RIGSCALE_PLAY_AXES(RIGSCALE_DECLARE)

const std::vector<Axis>& all_axes() {
#define RIGSCALE_CALL(name) name##_axis(),
  static const std::vector<Axis> axes{RIGSCALE_AXES(RIGSCALE_CALL)};
  return axes;
}

const std::vector<Axis>& play_axes() {
  static const std::vector<Axis> axes{RIGSCALE_AXES(RIGSCALE_CALL)
                                          RIGSCALE_PLAY_AXES(RIGSCALE_CALL)};
  return axes;
}

}  // namespace rigscale::cli
