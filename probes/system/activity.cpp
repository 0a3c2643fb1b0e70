#include "probes/system/activity.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "probes/system/text.h"

namespace rigscale::probes {

Maybe<CpuTimes> read_cpu_times(const Sysroot& root, const std::vector<int>& cpus) {
  enum Column : size_t { kUser = 1, kNice, kSystem, kIdle, kIoWait, kIrq, kSoftIrq, kSteal };
  const double tick_ms = 1000.0 / static_cast<double>(::sysconf(_SC_CLK_TCK));

  CpuTimes times;
  bool found = false;
  for (const std::string& line : split(root.read("/proc/stat").value_or(""), '\n')) {
    if (!line.starts_with("cpu")) break;
    const std::vector<std::string> columns = words(line);
    const std::optional<double> cpu = to_number(columns.front().substr(3));
    if (!cpu || columns.size() <= kSteal || !contains(cpus, *cpu)) continue;
    const auto ms = [&](Column column) { return to_number(columns[column]).value_or(0) * tick_ms; };
    times.busy_ms += ms(kUser) + ms(kNice) + ms(kSystem) + ms(kIrq) + ms(kSoftIrq);
    times.idle_ms += ms(kIdle) + ms(kIoWait);
    times.steal_ms += ms(kSteal);
    found = true;
  }
  if (!found) return Unavailable{"/proc/stat has no line for the CPUs in use"};
  return times;
}

Maybe<double> busy_cpus(const std::vector<int>& cpus, std::chrono::milliseconds window) {
  const Maybe<CpuTimes> before = read_cpu_times({}, cpus);
  if (!before) return before.unavailable();
  std::this_thread::sleep_for(window);
  const Maybe<CpuTimes> after = read_cpu_times({}, cpus);
  if (!after) return after.unavailable();

  const double taken = after->busy_ms - before->busy_ms + after->steal_ms - before->steal_ms;
  const double total = taken + after->idle_ms - before->idle_ms;
  if (total <= 0) return Unavailable{"the times in /proc/stat do not advance"};
  return std::clamp(taken / total, 0.0, 1.0) * static_cast<double>(cpus.size());
}

}  // namespace rigscale::probes
