#include "engine/eval/scene.h"

#include "engine/eval/float_mode.h"
#include "engine/eval/schedulers/scheduler.h"

namespace rigscale {

Scene::Scene(ThreadPool& pool, SceneOptions options) {
  // In the order of SchedulerKind.
  constexpr std::array kMakers{make_compiled_scheduler, make_serial_scheduler,
                               make_pull_scheduler,     make_tasks_scheduler,
                               make_chained_scheduler,  make_flow_graph_scheduler};
  static_assert(kMakers.size() == kSchedulerNames.size());
  const DefaultFloatMode mode;
  scheduler_ = kMakers[static_cast<std::size_t>(options.scheduler)](pool, options.threading);
}

Scene::~Scene() = default;

Instance& Scene::add(std::shared_ptr<const Program> program) {
  Instance& instance = *instances_.emplace_back(std::make_unique<Instance>(std::move(program)));
  scheduler_->add(instance);
  return instance;
}

FrameStats Scene::evaluate() {
  const DefaultFloatMode mode;
  return scheduler_->evaluate();
}

}  // namespace rigscale
