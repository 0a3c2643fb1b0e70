// A steady frame never calls the heap, on any thread. oneTBB takes its tasks from pools of its own.

#include <gtest/gtest.h>

#include <atomic>

#include "engine/eval/scene.h"
#include "engine/nodes/simd.h"
#include "rigs/presets/presets.h"

namespace {
std::atomic<std::uint64_t> allocations;
}

// operator new goes through these too.
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) {
  return ++allocations, __libc_calloc(count, size);
}
void* realloc(void* old, std::size_t size) { return ++allocations, __libc_realloc(old, size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) {
  return ++allocations, __libc_memalign(alignment, size);
}
}

namespace rigscale {
namespace {

std::uint64_t steady_allocations(const std::string& spec, bool drag) {
  const Rig rig = build_preset(spec);
  ThreadPool pool({.threads = 2});
  Scene scene(pool);
  Instance& instance =
      scene.add(compile(rig.graph, {.kernels = {best_simd_target().target}, .threads = 2}));
  const std::size_t control = instance.program().find_control(rig.drag_control).value();
  for (int frame = 0; frame < 30; ++frame) {
    if (frame == 3) allocations = 0;
    const float seconds = static_cast<float>(frame) / 24;
    drag ? instance.set_control(control, std::array{0.0f, 0.0f, seconds})
         : instance.set_time(seconds);
    scene.evaluate();
  }
  return allocations;
}

TEST(Allocation, NoneInASteadyFrameOfTheHero) {
  EXPECT_EQ(steady_allocations("hero", false), 0);
  EXPECT_EQ(steady_allocations("biped", true), 0);
}

TEST(Allocation, LegacyNodesDoAllocate) {
  EXPECT_GT(steady_allocations("biped:legacy=1", false), 1000);
}

}  // namespace
}  // namespace rigscale
