// Counts, for each task of a TaskGraph, the predecessors that have yet to finish this frame.
#pragma once

#include <atomic>
#include <vector>

#include "engine/eval/plan.h"

namespace rigscale {

class Countdown {
 public:
  // Allocates only for a graph larger than any before.
  void attach(const TaskGraph& tasks) {
    tasks_ = &tasks;
    if (waiting_.size() < tasks.nodes.size()) waiting_ = decltype(waiting_)(tasks.nodes.size());
    for (std::uint32_t task = 0; task < tasks.nodes.size(); ++task) rearm(task);
  }

  // Calls `ready` for each task that was waiting only for `task`. Any thread may call this. The
  // counts are ready for the next frame once every task has finished.
  template <class Ready>
  void finish(std::uint32_t task, const Ready& ready) {
    for (const std::uint32_t next : tasks_->successors[task]) {
      if (tasks_->predecessors[next].size() > 1) {
        if (waiting_[next].fetch_sub(1, std::memory_order_acq_rel) != 1) continue;
        rearm(next);
      }
      ready(next);
    }
  }

 private:
  void rearm(std::uint32_t task) {
    waiting_[task].store(tasks_->predecessors[task].size(), std::memory_order_relaxed);
  }

  const TaskGraph* tasks_ = nullptr;
  std::vector<std::atomic<std::uint32_t>> waiting_;
};

}  // namespace rigscale
