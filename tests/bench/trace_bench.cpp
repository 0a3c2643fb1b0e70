// What tracing costs, and whether a trace's node times add up to an untraced frame.

#include <chrono>

#include "engine/eval/tracer.h"
#include "engine/nodes/simd.h"
#include "rigs/load.h"
#include "tests/bench/contest.h"

namespace rigscale::bench {
namespace {

// In each round one scene plays frames untraced, traced, traced and untraced, which cancels drift.
// `overhead` is the share that tracing adds to a frame; `work` is the sum of the traced nodes'
// times over the threads' untraced time.
void compare(benchmark::State& state, const std::string& name, SchedulerKind scheduler, int threads,
             TraceDetail detail) {
  const LoadedRigs loaded = load_rigs(name);
  ThreadPool pool({.threads = threads});
  Scene scene(pool, {scheduler});
  Instance& instance =
      scene.add(compile(loaded.rigs[0].graph, {.kernels = {best_simd_target().target},
                                               .threads = threads,
                                               .batch = batches_nodes(scheduler)}));
  Tracer tracer({threads, detail});
  tracer.watch(instance);
  TraceTap* const tap = instance.tap();

  int frame = 0;
  const auto frame_us = [&](bool traced) {
    instance.set_tap(traced ? tap : nullptr);
    instance.set_time(static_cast<float>(frame++ % 48) / 24);
    const auto start = std::chrono::steady_clock::now();
    if (traced) tracer.begin_frame();
    scene.evaluate();
    if (traced) tracer.end_frame();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
        .count();
  };
  frame_us(true);

  std::vector<double> overhead, work;
  double spans = 0;
  for ([[maybe_unused]] auto round : state) {
    tracer.start_over(2);
    frame_us(false);  // wakes the threads
    double plain_us = frame_us(false);
    const double traced_us = frame_us(true) + frame_us(true);
    plain_us += frame_us(false);
    overhead.push_back(traced_us / plain_us - 1);
    double work_us = 0;
    for (const std::size_t index : {0, 1}) {
      const TracedFrame traced = tracer.frame(index);
      for (const Span& span : traced.spans) work_us += span.work_us;
      spans = static_cast<double>(traced.spans.size());
    }
    work.push_back(work_us / (threads * plain_us));
  }
  state.counters = {{"overhead", median(overhead)}, {"work", median(work)}, {"spans", spans}};
}

void add(const std::string& rig, SchedulerKind scheduler, int threads, TraceDetail detail) {
  const std::string name = std::string("trace/") + rig + "/" +
                           std::string(kSchedulerNames[static_cast<std::size_t>(scheduler)]) +
                           "/threads:" + std::to_string(threads) +
                           (detail == TraceDetail::nodes ? "/nodes" : "/tasks");
  add_benchmark(name, scheduler == SchedulerKind::compiled ? 71 : 11,
                [=](benchmark::State& state) { compare(state, rig, scheduler, threads, detail); });
}

}  // namespace
}  // namespace rigscale::bench

int main(int argc, char** argv) {
  using namespace rigscale;
  for (const TraceDetail detail : {TraceDetail::nodes, TraceDetail::tasks}) {
    for (const int threads : {1, 2}) {
      bench::add("hero", SchedulerKind::compiled, threads, detail);
      bench::add("skeleton", SchedulerKind::compiled, threads, detail);
    }
    bench::add("skeleton", SchedulerKind::serial, 1, detail);
  }
  for (std::size_t kind = 1; kind < kSchedulerNames.size(); ++kind) {
    bench::add("hero", static_cast<SchedulerKind>(kind), 2, TraceDetail::nodes);
  }
  return bench::run_benchmarks(argc, argv);
}
