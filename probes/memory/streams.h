// Times the loops of stream_kernels.h on several threads at once.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <vector>

#include "probes/affinity/placement.h"
#include "probes/memory/policy.h"
#include "probes/system/figure.h"

namespace rigscale::probes {

enum class Stream : uint8_t { kRead, kWrite, kCopy, kTriad, kUpdate };

struct StreamPlan {
  std::vector<Stream> loops;
  std::chrono::duration<double> time_each{};  // but three passes at least
  bool lean = false;                          // see bytes_beyond_cache()
};

struct StreamRates {
  std::map<Stream, Figure> gb_s;  // bytes are counted as in bandwidth.h
  uint64_t working_set_bytes = 0;
};

// The last-level caches that `threads` threads on `cpus` can fill.
double cache_bytes_in_reach(const Topology& topology, const std::vector<CpuId>& cpus, int threads);

// Keeps the contract of measure_bandwidth().
Maybe<StreamRates> measure_streams(const Topology& topology, const Placement& placement,
                                   int threads, const MemoryPolicy& policy, const StreamPlan& plan);

}  // namespace rigscale::probes
