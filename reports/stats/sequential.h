// Error margins for a verdict: robust to stray runs, at any error rate, and valid however often one
// looks while runs are still being added.
#pragma once

#include <span>
#include <vector>

namespace rigscale::reports {

// Where a sample lies, in the terms that Student's t needs.
struct Level {
  double centre = 0;
  double error = 0;  // the standard error of the centre
  double count = 0;  // the degrees of freedom plus one
};

// The trimmed mean with Yuen's standard error. `values` is not empty.
Level level_of(std::vector<double> values);

// The same of the logarithms, since timing noise is multiplicative. The values are positive.
Level log_level_of(std::span<const double> values);

// What `level` would be with `factor` times as many values of the same spread.
Level grown(const Level& level, double factor);

// The difference of two independent levels, with Welch's degrees of freedom.
Level difference(const Level& minuend, const Level& subtrahend);

// Half the width of an interval around the centre that misses the truth with probability `risk`;
// infinite if there are too few values. The first holds for a count chosen in advance. The second
// holds for all counts at once, so the caller may stop whenever it likes.
double fixed_margin(const Level& level, double risk);
double sequential_margin(const Level& level, double risk);

}  // namespace rigscale::reports
