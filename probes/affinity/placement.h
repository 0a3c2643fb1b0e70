// Chooses the CPUs for a number of threads. Pure: it depends on the topology alone, so it can plan
// for a machine described in a file.
#pragma once

#include <cstdint>
#include <vector>

#include "probes/system/maybe.h"
#include "probes/topology/topology.h"

namespace rigscale::probes {

// On a hybrid processor both pinned orders take the fast cores first.
enum class Affinity : uint8_t {
  kNone,     // the kernel moves threads among all the CPUs
  kCompact,  // fills a core, then its cache, its node and its package
  kScatter,  // round-robin over packages, nodes, caches and cores; second threads of a core last
};

struct Placement {
  std::vector<CpuId> cpus;  // OS numbering
  bool pinned = false;      // thread i runs on cpus[i]; otherwise any thread on any of them
};

// The first usable hardware thread of each core: SMT off without the kernel's help.
Topology one_thread_per_core(const Topology& topology);

// Unavailable if threads are to be pinned and the topology has fewer CPUs than `threads`.
Maybe<Placement> place(const Topology& topology, Affinity affinity, int threads);

// Whether two of `cpus` are hardware threads of one core.
bool shares_a_core(const Topology& topology, const std::vector<CpuId>& cpus);

}  // namespace rigscale::probes
