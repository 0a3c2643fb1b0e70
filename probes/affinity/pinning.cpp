#include "probes/affinity/pinning.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "probes/system/text.h"

namespace rigscale::probes {
namespace {

// One cpu_set_t holds 1,024 CPUs; kernels are built for up to 8,192.
struct CpuMask {
  static constexpr int kCpus = 8 * CPU_SETSIZE;
  cpu_set_t sets[kCpus / CPU_SETSIZE] = {};
};

}  // namespace

std::vector<CpuId> allowed_cpus(pid_t thread) {
  CpuMask mask;
  std::vector<CpuId> cpus;
  if (::sched_getaffinity(thread, sizeof mask, mask.sets) != 0) return cpus;
  for (CpuId cpu = 0; cpu < CpuMask::kCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.sets)) cpus.push_back(cpu);
  }
  return cpus;
}

Outcome pin_this_thread(const std::vector<CpuId>& cpus) {
  CpuMask mask;
  for (const CpuId cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.sets);
  const std::string asked = format_id_list(cpus);
  if (::sched_setaffinity(0, sizeof mask, mask.sets) != 0) {
    return Unavailable{fmt::format(
        "the kernel refused CPUs {} ({}). Check that they are online and in this cpuset.", asked,
        std::strerror(errno))};
  }
  const std::string granted = format_id_list(allowed_cpus());
  if (granted != asked) {
    return Unavailable{fmt::format(
        "the kernel granted CPUs {} in place of {}. The others are offline or outside this cpuset.",
        granted, asked)};
  }
  return Done{};
}

void confine_thread(pid_t thread, const std::vector<CpuId>& cpus) {
  const auto inside = [&](CpuId cpu) { return contains(cpus, cpu); };
  if (std::ranges::all_of(allowed_cpus(thread), inside)) return;
  CpuMask mask;
  for (const CpuId cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.sets);
  ::sched_setaffinity(thread, sizeof mask, mask.sets);
}

}  // namespace rigscale::probes
