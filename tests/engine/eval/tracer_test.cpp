// Traces are complete and in order under every scheduler, and change no result.

#include "engine/eval/tracer.h"

#include <gmock/gmock.h>

#include <chrono>
#include <map>
#include <set>
#include <thread>

#include "engine/eval/plan.h"
#include "engine/nodes/simd.h"
#include "engine/nodes/stand_in.h"
#include "tests/engine/eval/random_rig.h"

namespace rigscale {
namespace {

constexpr int kThreads = 3;

std::shared_ptr<const Program> program_of(const Graph& graph) {
  return compile(graph, {.kernels = {best_simd_target().target}, .threads = kThreads});
}

TracedFrame trace(Tracer& tracer, Scene& scene) {
  tracer.begin_frame();
  scene.evaluate();
  tracer.end_frame();
  return tracer.frame(tracer.frames() - 1);
}

void expect_no_overlap(const TracedFrame& frame) {
  std::map<int, double> free_us;
  for (const Span& span : frame.spans) {
    ASSERT_LT(span.thread, kThreads);
    ASSERT_LE(free_us[span.thread], span.begin_us);
    ASSERT_LE(span.begin_us, span.end_us);
    ASSERT_LE(span.end_us, frame.wall_us);
    free_us[span.thread] = span.end_us;
  }
}

// Each planned node is there, a light one once, and none starts before its inputs end.
void expect_whole_plan(const TracedFrame& frame, std::uint32_t character, const Program& program,
                       const Plan& plan) {
  std::map<std::uint32_t, std::vector<const Span*>> spans_of;
  for (const Span& span : frame.spans) {
    if (span.character != character || span.kind == SpanKind::lock) continue;
    for (const auto node : span.nodes) spans_of[node].push_back(&span);
  }
  ASSERT_EQ(spans_of.size(), plan.nodes.size());
  constexpr double kSkewUs = 0.5;  // clock readings are not ordered against the work around them
  for (const auto node : plan.nodes) {
    ASSERT_TRUE(spans_of.contains(node));
    ASSERT_TRUE(program.heavy(node) != nullptr || spans_of[node].size() == 1);
    for (const auto input : program.predecessors[node]) {
      const Program::Heavy* heavy = program.heavy(input);
      if (heavy != nullptr && heavy->kernel->info.per_vertex && heavy->stages.empty()) continue;
      for (const Span* before : spans_of.at(input)) {
        for (const Span* after : spans_of[node]) {
          ASSERT_TRUE(before == after || before->end_us <= after->begin_us + kSkewUs);
        }
      }
    }
  }
}

TEST(Tracer, EverySchedulerTracesItsWholePlanAndGivesTheSamePose) {
  ThreadPool pool({.threads = kThreads});
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const auto program = program_of(test::make_random_rig(seed, 60));
    Scene plain(pool, {SchedulerKind::serial});
    const Plan plan = make_plan(*program, plain.add(program).changes());
    plain.evaluate();
    for (std::size_t kind = 0; kind < kSchedulerNames.size(); ++kind) {
      for (const TraceDetail detail : {TraceDetail::nodes, TraceDetail::tasks}) {
        SCOPED_TRACE(kSchedulerNames[kind]);
        Scene scene(pool, {static_cast<SchedulerKind>(kind)});
        Tracer tracer({kThreads, detail});
        for (int copy = 0; copy < 2; ++copy) tracer.watch(scene.add(program));
        const TracedFrame frame = trace(tracer, scene);
        expect_no_overlap(frame);
        for (std::uint32_t copy = 0; copy < 2; ++copy) {
          expect_whole_plan(frame, copy, *program, plan);
          EXPECT_EQ(scene[copy].checksum(), plain[0].checksum());
        }
      }
    }
  }
}

Graph stand_ins(const std::vector<StandIn>& nodes) {
  Graph graph;
  for (const StandIn& work : nodes) {
    const std::string name = "n" + std::to_string(graph.node_count());
    graph.add_output({name, add_stand_in(graph, name, {}, work)});
  }
  return graph;
}

TEST(Tracer, ALoopIsRangesWhateverTheThreads) {
  for (const int threads : {1, kThreads}) {
    ThreadPool pool({.threads = threads});
    Scene scene(pool);
    Tracer tracer({threads});
    tracer.watch(scene.add(program_of(stand_ins({{.cost_us = 20'000, .parallel = true}}))));
    std::map<SpanKind, double> work_us;
    std::size_t ranges = 0;
    for (const Span& span : trace(tracer, scene).spans) {
      work_us[span.kind] += span.work_us;
      ranges += span.kind == SpanKind::range;
    }
    EXPECT_GT(work_us[SpanKind::range], work_us[SpanKind::serial]);
    EXPECT_EQ(ranges > 1, threads > 1);
  }
}

TEST(Tracer, ExclusiveNodesWaitInSpansOfTheirOwn) {
  ThreadPool pool({.threads = kThreads});
  Scene scene(pool, {SchedulerKind::tasks});
  Tracer tracer({kThreads});
  const StandIn work{.cost_us = 2'000, .safety = Safety::exclusive};
  tracer.watch(scene.add(program_of(stand_ins(std::vector(6, work)))));
  bool waited = false;
  for (int attempt = 1; attempt < 200 && !waited; ++attempt) {
    scene[0].set_time(static_cast<float>(attempt));
    const TracedFrame frame = trace(tracer, scene);
    double running_us = 0;
    for (const Span& span : frame.spans) {
      waited |= span.kind == SpanKind::lock && span.end_us - span.begin_us > 100;
      if (span.kind != SpanKind::lock) running_us += span.end_us - span.begin_us;
    }
    ASSERT_LE(running_us, frame.wall_us * 1.01);
  }
  EXPECT_TRUE(waited);
}

TEST(Tracer, TimeOffTheCpuIsNotWork) {
  struct Sleeper final : Kernel {
    void run(const NodeContext& context) const override {
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
      *context.output() = 0;
    }
  };
  const NodeType type{
      .name = "sleeper",
      .outputs = {{"result", PortType::scalar}},
      .prepare = [](const NodeView&, const KernelOptions&) { return std::make_unique<Sleeper>(); }};
  Graph graph;
  graph.add_output({"out", graph.add({.type = type, .name = "sleeper"})});
  ThreadPool pool;
  Scene scene(pool);
  Tracer tracer({});
  tracer.watch(scene.add(program_of(graph)));
  const TracedFrame frame = trace(tracer, scene);
  ASSERT_EQ(frame.spans.size(), 1);
  EXPECT_GT(frame.spans[0].stalled_us, 25'000);
  EXPECT_LT(frame.spans[0].work_us, frame.spans[0].stalled_us);
}

TEST(Tracer, AFullLogSaysSoAndADeadOneLetsGo) {
  ThreadPool pool;
  Scene scene(pool);
  Instance& instance = scene.add(program_of(stand_ins(std::vector(3000, StandIn{}))));
  {
    Tracer tracer({.most_spans = 1000});
    tracer.watch(instance);
    trace(tracer, scene);
    EXPECT_FALSE(tracer.complete(0));
    EXPECT_EQ(tracer.start_over(5), 0);
  }
  EXPECT_EQ(instance.tap(), nullptr);
}

TEST(Tracer, SpansOutliveThePlanCache) {
  ThreadPool pool;
  Scene scene(pool);
  Instance& instance = scene.add(program_of(stand_ins(std::vector(100, StandIn{}))));
  Tracer tracer({});
  tracer.watch(instance);
  const TracedFrame first = trace(tracer, scene);
  for (std::size_t output = 0; output < 100; ++output) {
    instance.set_visible(output, false);
    trace(tracer, scene);
  }
  std::set<std::uint32_t> nodes;
  for (const Span& span : first.spans) nodes.insert(span.nodes.begin(), span.nodes.end());
  EXPECT_EQ(nodes.size(), 100);
}

}  // namespace
}  // namespace rigscale
