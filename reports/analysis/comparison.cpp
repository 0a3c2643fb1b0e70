#include "reports/analysis/comparison.h"

namespace rigscale::reports {

Difference judge(const Estimate& speed) {
  // A smaller difference prints as 1.00×, and is too small to act on even where it is real.
  constexpr double kSmallestFactor = 1.005;
  if (!speed.ci95) return Difference::kUnknown;
  if (speed.ci95->low > 1 && speed.value > kSmallestFactor) return Difference::kFaster;
  if (speed.ci95->high < 1 && speed.value < 1 / kSmallestFactor) return Difference::kSlower;
  return Difference::kWithinNoise;
}

Estimate relative_speed(const Point& candidate, const Point& reference) {
  return ratio(*reference.frame_ms, *candidate.frame_ms);
}

std::string with_interval(const Estimate& estimate, FigureFormat format) {
  if (!estimate.ci95) return format(estimate.value) + " (no interval)";
  return format(estimate.value) + " (95% interval " + interval_text(*estimate.ci95, format) + ")";
}

std::string headline_figure(const Estimate& estimate, FigureFormat format) {
  const bool noisy = estimate.ci95 && relative_margin(estimate) > kNoisyMargin;
  return noisy ? interval_text(*estimate.ci95, format) : format(estimate.value);
}

std::string difference_text(const Estimate& speed) {
  switch (judge(speed)) {
    case Difference::kFaster:
      return times(speed.value) + " as fast";
    case Difference::kSlower:
      return times(1 / speed.value) + " as long";
    case Difference::kWithinNoise:
      return "within noise";
    case Difference::kUnknown:
      break;
  }
  return "no interval";
}

std::string difference_clause(const Estimate& speed) {
  const bool faster = speed.value > 1;
  const Estimate factor = faster ? speed : ratio({1, Interval{1, 1}}, speed);
  return (faster ? "is " : "takes ") + headline_figure(factor, times) +
         (faster ? " as fast" : " as long");
}

}  // namespace rigscale::reports
