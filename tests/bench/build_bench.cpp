// Building and compiling must scale linearly: ten times the size may cost twelve times as much.
// Each build has a fresh process, so that it pays for its own pages and has its own peak memory.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/nodes/simd.h"
#include "rigs/presets/presets.h"
#include "tests/bench/contest.h"

namespace rigscale::bench {
namespace {

struct Cost {
  double cpu_ms, peak_kb;
};

Cost build_in_child(benchmark::State& state, const std::string& preset) {
  const pid_t child = fork();
  if (child == 0) {
    compile(build_preset(preset).graph, {.kernels = {best_simd_target().target}, .threads = 2});
    _exit(0);
  }
  int status = -1;
  rusage usage{};
  if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0)
    state.SkipWithError("the build failed");
  const auto ms = [](const timeval& time) { return 1e3 * time.tv_sec + 1e-3 * time.tv_usec; };
  return {ms(usage.ru_utime) + ms(usage.ru_stime), static_cast<double>(usage.ru_maxrss)};
}

void add_growth(const std::string& stem, std::uint64_t size) {
  add_benchmark("ten_times/" + stem + std::to_string(size), 5, [=](benchmark::State& state) {
    std::vector<double> time, memory;
    for ([[maybe_unused]] const auto round : state) {
      const Cost small = build_in_child(state, stem + std::to_string(size));
      const Cost large = build_in_child(state, stem + std::to_string(10 * size));
      time.push_back(large.cpu_ms / small.cpu_ms);
      memory.push_back(large.peak_kb / small.peak_kb);
    }
    state.counters = {{"time", median(time)}, {"memory", median(memory)}, {"limit", 12}};
  });
}

}  // namespace
}  // namespace rigscale::bench

int main(int argc, char** argv) {
  rigscale::bench::add_growth("skeleton:nodes=", 150'000);
  rigscale::bench::add_growth("random:nodes=", 100'000);
  rigscale::bench::add_growth("deform:vertices=", 500'000);
  return rigscale::bench::run_benchmarks(argc, argv);
}
