// --scheduler: how nodes are handed to threads.
#include "cli/study/axes/axis.h"

namespace rigscale::cli {
namespace {

SchedulerKind scheduler_of(const Settings& settings) {
  return enumerator<SchedulerKind>(kSchedulerNames, settings.at("scheduler"));
}

Outcome plan(const SweepSpec& /*spec*/, const Machine& /*machine*/, Point& point) {
  const SchedulerKind kind = scheduler_of(point.settings);
  if (point.threads() > 1 && (kind == SchedulerKind::serial || kind == SchedulerKind::pull)) {
    point.notes.push_back("scheduler=" + point.settings.at("scheduler") +
                          " runs one node at a time: other threads help only inside heavy nodes");
  }
  return Done{};
}

Outcome apply(const RunRequest& request, RunSetup& setup) {
  setup.scene.scheduler = scheduler_of(request.settings);
  setup.compile.batch = batches_nodes(setup.scene.scheduler);
  return Done{};
}

}  // namespace

Axis scheduler_axis() {
  Axis axis = choice_axis("scheduler", "How nodes are scheduled", kSchedulerNames);
  axis.plan = plan;
  axis.apply = apply;
  return axis;
}

}  // namespace rigscale::cli
