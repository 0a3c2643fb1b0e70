// The middle of a set of readings, which a few disturbed ones do not move.
#pragma once

#include <algorithm>
#include <vector>

namespace rigscale::probes {

// `values` must not be empty.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace rigscale::probes
