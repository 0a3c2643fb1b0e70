// What tracing costs, and whether a trace's node times add up to an untraced frame.

#include <chrono>

#include "engine/eval/tracer.h"
#include "engine/nodes/simd.h"
#include "rigs/load.h"
#include "tests/bench/contest.h"

namespace rigscale::bench {
namespace {

// One scene plays each short burst of frames twice, untraced and traced. `overhead` is the share
// that tracing adds to a frame; `work` is the sum of the traced nodes' times over the threads'
// untraced time.
void compare(benchmark::State& state, const std::string& name, SchedulerKind scheduler, int threads,
             TraceDetail detail) {
  constexpr int kBurst = 3;
  const LoadedRigs loaded = load_rigs(name);
  ThreadPool pool({.threads = threads});
  Scene scene(pool, {scheduler});
  Instance& instance = scene.add(
      compile(loaded.rigs[0].graph, {.kernels = {best_simd_target().target}, .threads = threads}));
  Tracer tracer({threads, detail});
  tracer.watch(instance);
  TraceTap* const tap = instance.tap();

  int frame = 0;
  const auto burst_us = [&](bool traced) {
    instance.set_tap(traced ? tap : nullptr);
    tracer.start_over(kBurst);
    std::vector<double> frames_us;
    for (int played = 0; played < kBurst; ++played) {
      instance.set_time(static_cast<float>((frame + played) % 48) / 24);
      const auto start = std::chrono::steady_clock::now();
      if (traced) tracer.begin_frame();
      scene.evaluate();
      if (traced) tracer.end_frame();
      const auto taken = std::chrono::steady_clock::now() - start;
      frames_us.push_back(std::chrono::duration<double, std::micro>(taken).count());
    }
    return median(frames_us);
  };
  burst_us(true);

  std::vector<double> overhead, work;
  double spans = 0;
  for ([[maybe_unused]] auto round : state) {
    frame += kBurst;
    const double plain_us = burst_us(false);
    overhead.push_back(burst_us(true) / plain_us - 1);
    const TracedFrame last = tracer.frame(kBurst - 1);
    double work_us = 0;
    for (const Span& span : last.spans) work_us += span.work_us;
    work.push_back(work_us / (threads * plain_us));
    spans = static_cast<double>(last.spans.size());
  }
  state.counters = {{"overhead", median(overhead)}, {"work", median(work)}, {"spans", spans}};
}

void add(const std::string& rig, SchedulerKind scheduler, int threads, TraceDetail detail) {
  const std::string name = std::string("trace/") + rig + "/" +
                           std::string(kSchedulerNames[static_cast<std::size_t>(scheduler)]) +
                           "/threads:" + std::to_string(threads) +
                           (detail == TraceDetail::nodes ? "/nodes" : "/tasks");
  add_benchmark(name, scheduler == SchedulerKind::compiled ? 21 : 7,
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
