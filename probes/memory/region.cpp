#include "probes/memory/region.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "probes/system/cgroup.h"
#include "probes/system/text.h"

namespace rigscale::probes {
namespace {

// STREAM asks for arrays of four times the cache. Caches that resist streaming still serve a few
// percent of that, so more is taken where there is room, and time to fill it.
constexpr double kLeastCacheMultiple = 4;
constexpr double kWantedCacheMultiple = 12;
constexpr double kLeastWantedBytes = 256e6;
constexpr double kMostWantedBytesPerThread = 1e9;
constexpr double kWantedBytesPerThread = 16e6;  // keeps a pass long beside the wait at its end
constexpr double kShareOfFreeMemory = 0.5;
constexpr size_t kHugePage = size_t{2} << 20;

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

}  // namespace

Maybe<Region> Region::map(size_t bytes, Pages pages) {
  size_t length = pages == kHuge ? bytes + 2 * kHugePage : bytes;
  void* start = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return Unavailable{"the test's arrays could not be allocated"};
  Region region;
  region.mapping_.reset(start, [length](void* mapping) { ::munmap(mapping, length); });
  if (pages == kHuge) {
    ::madvise(start, length, MADV_HUGEPAGE);
    std::align(kHugePage, bytes, start, length);
  }
  region.start_ = start;
  return region;
}

Maybe<size_t> bytes_beyond_cache(double cache_bytes, int threads, const MemoryPolicy& policy,
                                 bool lean) {
  // A cache whose size is not known may be a large one.
  const double least = cache_bytes > 0
                           ? std::max(kLeastCacheMultiple * cache_bytes, kWantedBytesPerThread)
                           : kLeastWantedBytes;
  const double wanted =
      std::max({std::min(kWantedCacheMultiple * cache_bytes, kMostWantedBytesPerThread * threads),
                least, kLeastWantedBytes, kWantedBytesPerThread * threads});
  const double room = kShareOfFreeMemory * free_bytes(policy);
  if (room < least) {
    return Unavailable{
        fmt::format("measuring memory rather than cache needs {:.0f} MB free, and there are {:.0f}",
                    least / kShareOfFreeMemory / 1e6, room / kShareOfFreeMemory / 1e6)};
  }
  return static_cast<size_t>(lean ? least : std::min(wanted, room));
}

}  // namespace rigscale::probes
