// Fits Amdahl's law and Gunther's universal scalability law to frame times:
//
//   time(n) = time(1) * (serial + (1 - serial) / n + coherency * (n - 1))
//
// Amdahl's has no coherency term. The squares of the relative errors are minimized, with no term
// negative. time(1) is fitted too, so no one-thread point is needed.
#pragma once

#include <optional>
#include <span>

namespace rigscale::reports {

struct ThreadTime {
  int threads = 1;
  double ms = 0;
};

struct LawFit {
  double one_thread_ms = 0;
  double serial = 0, coherency = 0;
  double worst_error = 0;  // of any point, as a share

  double ms_at(double threads) const;
  // Where the curve is lowest. None if it falls for ever.
  std::optional<double> peak_threads() const;
};

// The thread counts differ. Each needs one more point than it has parameters: three, and four.
std::optional<LawFit> fit_amdahl(std::span<const ThreadTime> times);
std::optional<LawFit> fit_usl(std::span<const ThreadTime> times);

}  // namespace rigscale::reports
