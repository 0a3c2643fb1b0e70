// Order statistics for the engine's own timings. Reports interpolate instead: reports/stats.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace rigscale {

// The value nearest to `share` of the way through the sorted values, or 0 if there are none.
inline double nearest_quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + std::lround(share * (values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace rigscale
