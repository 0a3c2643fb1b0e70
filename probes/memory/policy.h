// Tells the kernel where to put this process's pages, and sees where they went.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "probes/system/maybe.h"
#include "probes/topology/topology.h"

namespace rigscale::probes {

struct MemoryPolicy {
  enum Mode : uint8_t {
    kInherited,   // no call is made
    kFirstTouch,  // the node of the thread that first writes the page, and it stays there
    kBind,
    kInterleave,
  };
  Mode mode = kInherited;
  std::vector<NodeId> nodes;  // for kBind and kInterleave
};

// Covers pages first touched from now on by the calling thread and those it starts later. The
// kernel silently drops nodes that the cpuset forbids, so the policy is read back and must match.
Outcome set_memory_policy(const MemoryPolicy& policy);

using PagesByNode = std::map<NodeId, uint64_t>;

// The process's heap, stacks and other anonymous memory, in pages of the base size. Mapped files
// are left out: they lie wherever they were first read, by any process.
Maybe<PagesByNode> pages_by_node();

// The same count from the text of a numa_maps file.
PagesByNode count_pages(std::string_view numa_maps, uint64_t base_page_kb);

}  // namespace rigscale::probes
