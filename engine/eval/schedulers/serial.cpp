// `serial`: one loop over the plan's nodes in topological order.

#include "engine/eval/schedulers/planned.h"

namespace rigscale {
namespace {

class SerialScheduler final : public PlannedScheduler {
 public:
  using PlannedScheduler::PlannedScheduler;

 private:
  std::shared_ptr<Prepared> prepare(const Program& /*program*/, const Plan& /*plan*/) override {
    return std::make_shared<Prepared>();
  }
};

}  // namespace

std::unique_ptr<Scheduler> make_serial_scheduler(ThreadPool& pool, Threading threading) {
  return std::make_unique<SerialScheduler>(pool, threading);
}

}  // namespace rigscale
