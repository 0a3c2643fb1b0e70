// A measurement and how much its repeats differed.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace rigscale::probes {

struct Figure {
  double value = 0;  // the median
  double low = 0;    // the first quartile
  double high = 0;   // the third
};

// Interpolates between neighbours. `sorted` must not be empty.
inline double quantile_of(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - static_cast<double>(below));
}

inline Figure figure_of(std::vector<double> repeats) {
  std::ranges::sort(repeats);
  return {quantile_of(repeats, 0.5), quantile_of(repeats, 0.25), quantile_of(repeats, 0.75)};
}

}  // namespace rigscale::probes
