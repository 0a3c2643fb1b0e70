// What else this machine is doing while rigscale looks at it.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "probes/system/activity.h"

namespace rigscale::probes {

struct BusyProcess {
  int id = 0;
  std::string name;  // without arguments, which may hold secrets
  double cpus = 0;
};

struct OtherWork {
  double seconds = 0;
  double busy_cpus = 0;                // on average, this process apart
  double steal_share = 0;              // of the time that the CPUs wanted to run
  std::vector<BusyProcess> processes;  // the busiest few that can be seen, on any CPU
};

// The hypervisor's share of the time that CPUs wanted. 0 if they wanted too little to tell.
double steal_share(const CpuTimes& times);

class OtherWorkWatch {
 public:
  explicit OtherWorkWatch(std::vector<int> cpus);

  // Since construction. Sleeps first if that was too recent for the kernel's ticks.
  Maybe<OtherWork> read() const;

 private:
  std::vector<int> cpus_;
  std::map<int, BusyProcess> processes_;  // with `cpus` holding CPU seconds so far
  Maybe<CpuTimes> times_;
  double own_s_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace rigscale::probes
