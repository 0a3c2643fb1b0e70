// What all schedulers share. They differ only in how they get the same nodes run.
#pragma once

#include <memory>

#include "engine/eval/run_node.h"
#include "engine/eval/safety.h"
#include "engine/eval/scene.h"
#include "engine/eval/tasking.h"
#include "engine/eval/traced_run.h"

namespace rigscale {

class Scheduler {
 public:
  Scheduler(ThreadPool& pool, Threading threading)
      : pool_(pool),
        threads_graph_(threading == Threading::both || threading == Threading::graph),
        threads_nodes_((threading == Threading::both || threading == Threading::node) &&
                       pool.threads() > 1) {}
  virtual ~Scheduler() = default;

  // The instance outlives the scheduler.
  virtual void add(Instance& instance) = 0;
  // Evaluates all instances added, and clears their changes.
  virtual FrameStats evaluate() = 0;

 protected:
  // A frame that `splits` must be run inside the pool.
  static Frame frame_of(Instance& instance, bool splits) {
    return {&instance.program(), instance.values(),
            instance.time(),     {splits ? split_in_arena : nullptr},
            instance.tap(),      instance.diverted()};
  }

  void run_nodes(const Frame& frame, std::span<const std::uint32_t> nodes) const {
    if (frame.tap != nullptr) [[unlikely]] {
      return run_traced(frame, locks_, nodes);
    }
    if (!locks_.any_unsafe()) {
      for (const std::uint32_t node : nodes) run_node(frame, node);
      return;
    }
    for (const std::uint32_t node : nodes) {
      locks_.run(frame.program->type_of(node), [&] { run_node(frame, node); });
    }
  }

  ThreadPool& pool_;
  const bool threads_graph_, threads_nodes_;
  SafetyLocks locks_;
};

std::unique_ptr<Scheduler> make_compiled_scheduler(ThreadPool& pool, Threading threading);
std::unique_ptr<Scheduler> make_serial_scheduler(ThreadPool& pool, Threading threading);
std::unique_ptr<Scheduler> make_pull_scheduler(ThreadPool& pool, Threading threading);
std::unique_ptr<Scheduler> make_tasks_scheduler(ThreadPool& pool, Threading threading);
std::unique_ptr<Scheduler> make_chained_scheduler(ThreadPool& pool, Threading threading);
std::unique_ptr<Scheduler> make_flow_graph_scheduler(ThreadPool& pool, Threading threading);

}  // namespace rigscale
