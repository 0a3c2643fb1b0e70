#include "probes/system/other_work.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include "probes/system/text.h"

namespace rigscale::probes {
namespace {

constexpr std::chrono::milliseconds kLeastWindow(300);
constexpr double kLeastWantedMs = 500;
constexpr double kLeastBusyCpus = 0.1;
constexpr size_t kProcessesNamed = 5;

double own_cpu_s() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

std::map<int, BusyProcess> read_processes() {
  constexpr size_t kUserTime = 11, kSystemTime = 12;  // counted from the field after the name
  const Sysroot live;
  std::map<int, BusyProcess> processes;
  for (const std::string& entry : live.list("/proc")) {
    const auto id = static_cast<int>(to_number(entry).value_or(0));
    if (id == 0 || id == ::getpid()) continue;
    const std::string stat = live.read("/proc/" + entry + "/stat").value_or("");
    const size_t open = stat.find('('), close = stat.rfind(')');
    if (open == std::string::npos || close == std::string::npos) continue;
    const std::vector<std::string> fields = words(stat.substr(close + 1));
    if (fields.size() <= kSystemTime) continue;
    const double ticks =
        to_number(fields[kUserTime]).value_or(0) + to_number(fields[kSystemTime]).value_or(0);
    processes[id] = {id, stat.substr(open + 1, close - open - 1),
                     ticks / static_cast<double>(::sysconf(_SC_CLK_TCK))};
  }
  return processes;
}

}  // namespace

double steal_share(const CpuTimes& times) {
  const double wanted_ms = times.busy_ms + times.steal_ms;
  return wanted_ms < kLeastWantedMs ? 0 : std::clamp(times.steal_ms / wanted_ms, 0.0, 1.0);
}

OtherWorkWatch::OtherWorkWatch(std::vector<int> cpus)
    : cpus_(std::move(cpus)),
      processes_(read_processes()),
      times_(read_cpu_times({}, cpus_)),
      own_s_(own_cpu_s()) {}

Maybe<OtherWork> OtherWorkWatch::read() const {
  std::this_thread::sleep_until(start_ + kLeastWindow);
  const Maybe<CpuTimes> now = read_cpu_times({}, cpus_);
  if (!times_ || !now) return (now ? times_ : now).unavailable();
  const CpuTimes spent{now->busy_ms - times_->busy_ms, now->idle_ms - times_->idle_ms,
                       now->steal_ms - times_->steal_ms};
  if (spent.busy_ms + spent.idle_ms <= 0) {
    return Unavailable{"the times in /proc/stat do not advance"};
  }

  OtherWork work;
  work.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  work.busy_cpus = std::max(0.0, spent.busy_ms / 1e3 - (own_cpu_s() - own_s_)) / work.seconds;
  work.steal_share = steal_share(spent);
  for (auto& [id, process] : read_processes()) {
    const auto before = processes_.find(id);
    process.cpus -= before == processes_.end() ? 0 : before->second.cpus;
    process.cpus /= work.seconds;
    if (process.cpus >= kLeastBusyCpus) work.processes.push_back(process);
  }
  std::ranges::sort(work.processes, std::greater(), &BusyProcess::cpus);
  work.processes.resize(std::min(work.processes.size(), kProcessesNamed));
  return work;
}

}  // namespace rigscale::probes
