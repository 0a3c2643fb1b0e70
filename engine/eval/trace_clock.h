// The cheapest clock that all threads agree on.
#pragma once

#include <chrono>
#include <cstdint>

namespace rigscale {

class TraceClock {
 public:
  // Takes a few milliseconds, to learn the rate of the ticks and what a reading costs.
  TraceClock();

  std::uint64_t ticks() const {
#if defined(__x86_64__)
    if (time_stamps_) return __builtin_ia32_rdtsc();
#endif
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  // How long the calling thread has been on a CPU. This is a system call.
  static double cpu_us();

  double tick_us() const { return tick_us_; }
  double ticks_cost_us() const { return ticks_cost_us_; }
  double cpu_cost_us() const { return cpu_cost_us_; }

 private:
  bool time_stamps_ = false;
  double tick_us_ = 1e-3, ticks_cost_us_ = 0, cpu_cost_us_ = 0;
};

}  // namespace rigscale
