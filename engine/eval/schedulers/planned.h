// The base of the three-pass schedulers: it finds each character's Plan, in a cache if it can, and
// leaves the running to the subclass.
#pragma once

#include <list>
#include <map>

#include "engine/eval/plan.h"
#include "engine/eval/schedulers/scheduler.h"

namespace rigscale {

class PlannedScheduler : public Scheduler {
 public:
  using Scheduler::Scheduler;

  void add(Instance& instance) final;
  FrameStats evaluate() final;

 protected:
  // A plan in the form that the subclass runs.
  struct Prepared {
    virtual ~Prepared() = default;

    Plan plan;
    Changes changes;        // those that it was made for
    std::size_t bytes = 0;  // roughly what the subclass added, for the cache's budget
  };

  // What a subclass keeps for one character from frame to frame.
  struct Scratch {
    virtual ~Scratch() = default;
  };

  struct Job {
    Instance* instance;
    std::shared_ptr<Prepared> prepared;
    Frame frame;
    std::unique_ptr<Scratch> scratch;
  };

  template <class Own>
  static Own& scratch_of(Job& job) {
    if (!job.scratch) job.scratch = std::make_unique<Own>();
    return static_cast<Own&>(*job.scratch);
  }

  // Called on a cache miss. The caller then moves the plan into the result.
  virtual std::shared_ptr<Prepared> prepare(const Program& program, const Plan& plan) = 0;
  // Called when a character's plan is not the one that it last had.
  virtual void attach(Job& /*job*/) {}
  // Whether the current plans are worth threading between nodes. If so, run_together is called
  // inside the pool; otherwise run_alone is, for each job.
  virtual bool worth_threading() const { return false; }
  virtual void run_together() {}
  virtual void run_alone(const Job& job) const { run_nodes(job.frame, job.prepared->plan.nodes); }

  std::vector<Job> jobs_;

 private:
  std::shared_ptr<Prepared> find_plan(Instance& instance, FrameStats& stats);

  std::map<const Program*, std::list<std::shared_ptr<Prepared>>> caches_;  // the latest used first
  bool together_ = false;
};

}  // namespace rigscale
