// Times each geometry node alone on one thread, for the scalar reference and every instruction set.
// Names are NODE/VERTICES/SET. `estimate` is the kernel's own cost_ns over the time measured.
#include <benchmark/benchmark.h>

#include <string>

#include "engine/nodes/simd.h"
#include "tests/support/geometry_cases.h"

namespace rigscale::test {
namespace {

void time_node(benchmark::State& state, std::string_view name, std::uint32_t vertices,
               std::int64_t target) {
  // An odd row length, so that rows do not line up with blocks.
  const auto columns = static_cast<std::uint32_t>(std::sqrt(vertices) / 2) | 1;
  LoneNode node(GeometryCase(name, vertices, columns, false, 1).bench, target);
  float time = 0;
  node.run(time);
  for ([[maybe_unused]] const auto frame : state) node.run(time += 1 / 24.0f);

  using Counter = benchmark::Counter;
  const Counter::Flags per_second = Counter::kIsIterationInvariantRate;
  state.counters["vertex"] = Counter(node.shape().count, per_second | Counter::kInvert);
  state.counters["estimate"] = Counter(node.info().cost_ns * 1e-9, per_second);
}

void register_benchmarks() {
  for (const std::string_view name : GeometryCase::kNames) {
    const bool simulated = name == "cloth" || name == "hair_guides";
    for (const std::uint32_t vertices : {4000U, 1000000U}) {
      if (simulated && vertices > 4000) continue;
      for (const SimdTarget& simd : simd_targets()) {
        if (!simd.supported) continue;
        const std::string title =
            std::string(name) + '/' + std::to_string(vertices) + '/' + simd.name;
        benchmark::RegisterBenchmark(title.c_str(), time_node, name, vertices, simd.target)
            ->Unit(benchmark::kMicrosecond);
      }
    }
  }
}

}  // namespace
}  // namespace rigscale::test

int main(int argc, char** argv) {
  rigscale::test::register_benchmarks();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
