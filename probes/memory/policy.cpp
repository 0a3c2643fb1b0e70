#include "probes/memory/policy.h"

#include <fmt/core.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "probes/system/text.h"

namespace rigscale::probes {
namespace {

constexpr size_t kMostNodes = 1024;  // the kernel's own limit
constexpr size_t kWordBits = sizeof(unsigned long) * CHAR_BIT;
using NodeMask = std::array<unsigned long, kMostNodes / kWordBits>;

int kernel_mode(MemoryPolicy::Mode mode) {
  if (mode == MemoryPolicy::kBind) return MPOL_BIND;
  return mode == MemoryPolicy::kInterleave ? MPOL_INTERLEAVE : MPOL_LOCAL;
}

}  // namespace

Outcome set_memory_policy(const MemoryPolicy& policy) {
  if (policy.mode == MemoryPolicy::kInherited) return Done{};
  NodeMask asked{};
  for (const NodeId node : policy.nodes) asked.at(node / kWordBits) |= 1UL << (node % kWordBits);

  // Both calls use one bit fewer than they are told.
  int mode = 0;
  NodeMask granted{};
  if (::syscall(SYS_set_mempolicy, kernel_mode(policy.mode), asked.data(), kMostNodes + 1) != 0 ||
      ::syscall(SYS_get_mempolicy, &mode, granted.data(), kMostNodes + 1, nullptr, 0) != 0) {
    const int error = errno;
    return Unavailable{fmt::format("the kernel refused the memory policy ({}). {}",
                                   std::strerror(error),
                                   error == EPERM ? "In a container, add the SYS_NICE capability."
                                                  : "Check the nodes of this cpuset.")};
  }
  // Kernels before 5.14 report local allocation as a preference for no node.
  const bool old_local = policy.mode == MemoryPolicy::kFirstTouch && mode == MPOL_PREFERRED;
  if (granted != asked || (mode != kernel_mode(policy.mode) && !old_local)) {
    return Unavailable{fmt::format(
        "the kernel did not grant memory on all of nodes {}. Check this cpuset's nodes.",
        format_id_list(policy.nodes))};
  }
  return Done{};
}

PagesByNode count_pages(std::string_view numa_maps, uint64_t base_page_kb) {
  PagesByNode pages;
  for (const std::string& line : split(numa_maps, '\n')) {
    std::map<std::string, double> counts;
    for (const std::string& word : words(line)) {
      const std::vector<std::string> sides = split(word, '=');
      if (sides.size() > 1) counts[sides[0]] = to_number(sides[1]).value_or(0);
    }
    // Explicit huge pages are listed as a file, and counted in their own size.
    const double scale = std::max(1.0, counts["kernelpagesize_kB"] / base_page_kb);
    if (!counts.contains("anon") || (counts.contains("file") && scale == 1)) continue;
    for (const auto& [key, count] : counts) {
      const std::optional<double> node = key[0] == 'N' ? to_number(key.substr(1)) : std::nullopt;
      if (node) pages[static_cast<NodeId>(*node)] += static_cast<uint64_t>(count * scale);
    }
  }
  return pages;
}

Maybe<PagesByNode> pages_by_node() {
  const Sysroot live;
  const uint64_t page_kb = ::sysconf(_SC_PAGESIZE) / 1024;
  if (const auto maps = live.read("/proc/self/numa_maps")) return count_pages(*maps, page_kb);

  // A kernel built without NUMA has one node.
  const auto kb = number_field(live.read("/proc/self/status").value_or(""), "RssAnon");
  if (!kb || live.exists("/sys/devices/system/node/node1")) {
    return Unavailable{"/proc/self/numa_maps cannot be read"};
  }
  return PagesByNode{{0, static_cast<uint64_t>(*kb) / page_kb}};
}

}  // namespace rigscale::probes
