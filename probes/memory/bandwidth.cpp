#include "probes/memory/bandwidth.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <barrier>
#include <set>

#include "probes/affinity/pinning.h"
#include "probes/memory/stream_kernels.h"
#include "probes/system/cgroup.h"
#include "probes/system/median.h"
#include "probes/system/team.h"
#include "probes/system/text.h"

namespace rigscale::probes {
namespace {

using Clock = std::chrono::steady_clock;

// STREAM asks for arrays of four times the cache. Caches that resist streaming still serve a few
// percent of that, so more is taken where there is room.
constexpr double kLeastCacheMultiple = 4;
constexpr double kWantedCacheMultiple = 12;
constexpr double kLeastWantedBytes = 256e6;
constexpr double kWantedBytesPerThread = 16e6;  // keeps a pass long beside the wait at its end
constexpr double kShareOfFreeMemory = 0.5;
constexpr size_t kArrayStep = 512;  // doubles in a page, so that every array is aligned
constexpr size_t kLeastPasses = 3;

enum Kernel : uint8_t { kRead, kTriad, kUpdate, kKernels };

// One thread's three arrays, end to end, first touched by that thread.
class Arrays {
 public:
  Arrays() = default;
  Arrays(const Arrays&) = delete;
  ~Arrays() {
    if (values_ != nullptr) ::munmap(values_, 3 * count_ * sizeof(double));
  }

  Outcome allocate(size_t count) {
    void* memory = ::mmap(nullptr, 3 * count * sizeof(double), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return Unavailable{"the test's arrays could not be allocated"};
    values_ = static_cast<double*>(memory);
    count_ = count;
    std::fill_n(values_, 3 * count, 1.0);
    return Done{};
  }

  void run(int kernel) {
    if (kernel == kRead) sum_ = stream_read(values_, 3 * count_);
    if (kernel == kTriad) stream_triad(values_, values_ + count_, values_ + 2 * count_, 3, count_);
    if (kernel == kUpdate) stream_update(values_, -1, 3 * count_);
  }

 private:
  double* values_ = nullptr;
  size_t count_ = 0;
  volatile double sum_ = 0;
};

// Times the passes, and moves on to the next kernel when one has had its time.
struct Schedule {
  std::chrono::milliseconds time_per_kernel;
  int kernel = -1;  // before the first pass
  std::vector<double> pass_s[kKernels];
  Clock::time_point kernel_start, pass_start;

  // Called by one thread while the others wait.
  void end_pass() {
    const Clock::time_point now = Clock::now();
    if (kernel >= 0)
      pass_s[kernel].push_back(std::chrono::duration<double>(now - pass_start).count());
    if (kernel < 0 ||
        (pass_s[kernel].size() >= kLeastPasses && now - kernel_start >= time_per_kernel)) {
      ++kernel;
      kernel_start = now;
    }
    pass_start = Clock::now();
  }
};

// A bound thread cannot spill to another node: it is killed instead.
double free_bytes(const MemoryPolicy& policy) {
  const Sysroot live;
  const double machine = available_memory_bytes(live).value_or(2 * kLeastWantedBytes);
  if (policy.mode != MemoryPolicy::kBind) return machine;
  double on_nodes = 0;
  for (const NodeId node : policy.nodes) {
    const std::string info =
        live.read(fmt::format("/sys/devices/system/node/node{}/meminfo", node)).value_or("");
    for (const char* kind : {"MemFree", "Inactive(file)", "Active(file)"}) {
      on_nodes += number_field(info, fmt::format("Node {} {}", node, kind)).value_or(0) * 1024;
    }
  }
  return std::min(machine, on_nodes);
}

Maybe<double> working_set_bytes(const Topology& topology, const Placement& placement, int threads,
                                const MemoryPolicy& policy) {
  std::set<int> caches;
  for (const Cpu& cpu : topology.within(placement.cpus).cpus) {
    if (std::ssize(caches) < threads) caches.insert(cpu.cache);
  }
  double cache_bytes = 0;
  for (const int cache : caches) cache_bytes += static_cast<double>(topology.cache_bytes[cache]);

  const double wanted = std::max(
      {kWantedCacheMultiple * cache_bytes, kLeastWantedBytes, kWantedBytesPerThread * threads});
  const double room = kShareOfFreeMemory * free_bytes(policy);
  const double least = std::max(kLeastCacheMultiple * cache_bytes, kWantedBytesPerThread);
  if (room < least) {
    return Unavailable{
        fmt::format("measuring memory rather than cache needs {:.0f} MB free, and there are {:.0f}",
                    least / kShareOfFreeMemory / 1e6, room / kShareOfFreeMemory / 1e6)};
  }
  return std::min(wanted, room);
}

}  // namespace

Maybe<Bandwidth> measure_bandwidth(const Topology& topology, const Placement& placement,
                                   int threads, const MemoryPolicy& policy,
                                   std::chrono::milliseconds time_per_kernel) {
  const Maybe<double> wanted = working_set_bytes(topology, placement, threads, policy);
  if (!wanted) return wanted.unavailable();
  const size_t steps = static_cast<size_t>(*wanted) / threads / (3 * kArrayStep * sizeof(double));
  const size_t count = std::max<size_t>(steps, 1) * kArrayStep;

  std::vector<Arrays> arrays(threads);
  Schedule schedule{time_per_kernel};
  std::barrier pass(threads, [&]() noexcept { schedule.end_pass(); });
  const auto prepare = [&](int thread) -> Outcome {
    Outcome ready =
        pin_this_thread(placement.pinned ? std::vector{placement.cpus[thread]} : placement.cpus);
    if (ready) ready = set_memory_policy(policy);
    return ready ? arrays[thread].allocate(count) : ready;
  };
  const auto work = [&](int thread) {
    for (pass.arrive_and_wait(); schedule.kernel < kKernels; pass.arrive_and_wait()) {
      arrays[thread].run(schedule.kernel);
    }
  };
  if (const Outcome ran = run_team(threads, prepare, work); !ran) return ran.unavailable();

  const uint64_t bytes = 3 * count * sizeof(double) * threads;
  const auto gb_s = [&](Kernel kernel) { return bytes / 1e9 / median(schedule.pass_s[kernel]); };
  return Bandwidth{gb_s(kRead), gb_s(kTriad), 2 * gb_s(kUpdate), bytes};
}

}  // namespace rigscale::probes
