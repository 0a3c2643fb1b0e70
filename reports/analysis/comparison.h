// The one place that decides whether two points differ: only when the 95% interval of the ratio of
// their frame times excludes 1.
#pragma once

#include <string>

#include "reports/result/result.h"
#include "reports/text/figures.h"

namespace rigscale::reports {

// Beyond this relative margin, the differences that people sweep for are lost in the noise.
constexpr double kNoisyMargin = 0.10;

enum class Difference {
  kFaster,
  kSlower,
  kWithinNoise,
  kUnknown,  // a single run has no interval
};

// `speed` is the reference's frame time over the candidate's.
Difference judge(const Estimate& speed);

// Both points are measured.
Estimate relative_speed(const Point& candidate, const Point& reference);

// "1.85× (95% interval 1.80–1.90×)".
std::string with_interval(const Estimate& estimate, FigureFormat format);

// The figure, or its range if it is noisy, since headlines are quoted without their evidence.
std::string headline_figure(const Estimate& estimate, FigureFormat format);

// For a chart's label: "1.85× as fast", "2.10× as long", "within noise" or "no interval".
std::string difference_text(const Estimate& speed);

// "is 1.85× as fast" or "takes 2.10× as long", for a speed judged faster or slower.
std::string difference_clause(const Estimate& speed);

}  // namespace rigscale::reports
