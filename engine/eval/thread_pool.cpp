#include "engine/eval/thread_pool.h"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>
#include <tbb/task_scheduler_observer.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "engine/eval/float_mode.h"
#include "engine/eval/handoff.h"

namespace rigscale {
namespace {

// Passes on only the entries that change a thread's pool or slot: workers enter again every time
// that they wake.
class JoinObserver : public tbb::task_scheduler_observer {
 public:
  JoinObserver(tbb::task_arena& arena, std::function<void(int)> on_join)
      : tbb::task_scheduler_observer(arena), on_join_(std::move(on_join)) {
    handoff_release(this);
    if (on_join_) observe(true);
  }
  ~JoinObserver() override { observe(false); }

  void on_scheduler_entry(bool /*is_worker*/) override {
    thread_local std::pair<std::uint64_t, int> last;
    const std::pair now(serial_, tbb::this_task_arena::current_thread_index());
    if (now == last) return;
    last = now;
    handoff_acquire(this);
    on_join_(now.second);
    handoff_release(this);
  }

 private:
  static std::uint64_t next_serial() {
    static std::atomic<std::uint64_t> count;
    return ++count;
  }

  std::function<void(int)> on_join_;
  std::uint64_t serial_ = next_serial();
};

// Holds each thread in a task until all have come, or until none has for a while.
int gather_threads(int threads) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kPatience{5};
  std::atomic<int> arrived = 0;
  std::atomic<bool> gave_up = false;
  const auto arrive = [&] {
    if (gave_up) return;
    int seen = ++arrived;
    for (auto since = Clock::now(); arrived < threads && !gave_up;) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
      if (const int now = arrived; now != seen) {
        seen = now;
        since = Clock::now();
      }
      if (Clock::now() - since > kPatience) gave_up = true;
    }
  };
  tbb::task_group group;
  for (int other = 1; other < threads; ++other) group.run(arrive);
  group.run_and_wait(arrive);
  return arrived;
}

}  // namespace

struct ThreadPool::State {
  explicit State(PoolOptions options)
      : threads(std::max(options.threads, 1)),
        limit(tbb::global_control::max_allowed_parallelism,
              std::max(threads, options.process_threads)),
        arena(threads),
        observer(arena, std::move(options.on_join)) {}

  int threads;
  int threads_seen = 0;
  tbb::global_control limit;
  tbb::task_arena arena;
  JoinObserver observer;
};

ThreadPool::ThreadPool(PoolOptions options) {
  // The arena takes its threads' floating-point mode from the thread that starts it.
  const DefaultFloatMode mode;
  state_ = std::make_unique<State>(std::move(options));
  state_->threads_seen = state_->arena.execute([&] { return gather_threads(state_->threads); });
  handoff_acquire(&state_->observer);
}

ThreadPool::~ThreadPool() = default;

int ThreadPool::threads() const { return state_->threads; }
int ThreadPool::threads_seen() const { return state_->threads_seen; }

void ThreadPool::execute(void (*call)(const void*), const void* closure) {
  state_->arena.execute([&] { call(closure); });
}

}  // namespace rigscale

#ifdef RIGSCALE_THREAD_SANITIZER
// oneTBB's workers memcmp its copy of the affinity mask, which it frees at exit. What orders the
// two is inside the library, where the sanitizer cannot see it.
extern "C" const char* __tsan_default_options() { return "intercept_memcmp=0"; }
#endif

#ifdef __SANITIZE_ADDRESS__
// oneTBB frees its record of an observer when the last worker leaves, which may be after exit.
extern "C" const char* __lsan_default_suppressions() { return "leak:tbb::detail::r1::observe"; }
#endif
