// Taskflow on rigscale's kernels, as its handbook advises: a static task graph that is built once
// and run many times, with corun for the parallel loops inside tasks.

#include <taskflow/algorithm/for_each.hpp>
#include <taskflow/taskflow.hpp>

#include "engine/eval/plan.h"
#include "engine/eval/run_node.h"
#include "engine/eval/tasking.h"
#include "tests/bench/contest.h"

namespace rigscale::bench {
namespace {

// Parallel::split carries no context, so the executor that is running a frame is kept here.
tf::Executor* running = nullptr;

void split_in_taskflow(std::uint32_t count, float item_ns, Parallel::Body body,
                       const void* closure) {
  if (static_cast<float>(count) * item_ns < kWorthSplittingNs) return body(closure, 0, count);
  tf::Taskflow loop;
  loop.for_each_by_index(tf::IndexRange<std::int64_t>(0, count, 1),
                         [=](const auto& range) { body(closure, range.begin(), range.end()); });
  running->corun(loop);
}

class TaskflowPlayer final : public Player {
 public:
  TaskflowPlayer(std::shared_ptr<const Program> shared, int threads)
      : instance_(std::move(shared)),
        executor_(threads),
        frame_{&instance_.program(), instance_.values()} {
    const Program& program = instance_.program();
    const Plan first = make_plan(program, instance_.changes());
    for (const auto node : first.nodes) run_node(frame_, node);
    if (threads > 1) frame_.parallel.split = split_in_taskflow;

    std::vector<tf::Task> tasks(program.nodes.size());
    for (const auto node :
         make_plan(program, {first.stale, true, {}, instance_.changes().visible}).nodes) {
      tasks[node] = flow_.emplace([this, node] { run_node(frame_, node); });
      for (const auto input : program.predecessors[node]) {
        if (!tasks[input].empty()) tasks[input].precede(tasks[node]);
      }
    }
  }

  Instance& instance() override { return instance_; }

  void evaluate() override {
    running = &executor_;
    frame_.time = instance_.time();
    executor_.run(flow_).wait();
  }

 private:
  Instance instance_;
  tf::Taskflow flow_;
  tf::Executor executor_;
  Frame frame_;
};

}  // namespace

std::unique_ptr<Player> make_taskflow_player(std::shared_ptr<const Program> program, int threads) {
  return std::make_unique<TaskflowPlayer>(std::move(program), threads);
}

}  // namespace rigscale::bench
