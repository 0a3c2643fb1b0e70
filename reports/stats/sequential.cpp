#include "reports/stats/sequential.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <limits>

namespace rigscale::reports {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

// From each end. Below eight values, the degrees of freedom are worth more than the robustness.
std::size_t trimmed_count(std::size_t count) { return count < 8 ? 0 : (count - 3) / 5; }

// Take the likelihood ratio of the t statistic, averaged over a normal prior of precision c on the
// effect size. With n values of variance v, at a distance d from the true mean, it is
//
//   sqrt(c / (n + c)) * ((n + c)(v + d²) / ((n + c) v + c d²))^(n / 2).
//
// That is a martingale, so by Ville's inequality it ever reaches 1 / risk with a probability of
// `risk` at most. The margin is the d at which it would.
double mixture_margin(const Level& level, double risk) {
  // Expects an effect of about two standard deviations, which favours stopping after 5 to 20 runs.
  constexpr double kPrecision = 0.25;
  if (level.count < 2) return kInfinite;
  const double total = level.count + kPrecision;
  const double root = std::pow(risk * risk * kPrecision / total, 1 / level.count);
  if (root * total <= kPrecision) return kInfinite;
  const double variance = level.error * level.error * (level.count - 1);
  return std::sqrt(variance * total * (1 - root) / (root * total - kPrecision));
}

}  // namespace

Level level_of(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t cut = trimmed_count(values.size());
  const std::span<const double> kept = std::span(values).subspan(cut, values.size() - 2 * cut);
  Level level{.count = static_cast<double>(kept.size())};
  for (const double value : kept) level.centre += value;
  level.centre /= level.count;
  if (kept.size() < 2) return level;

  // The values that were cut still count towards the spread, as the nearest one that was kept.
  const double least = kept.front(), most = kept.back();
  double mean = 0, squares = 0;
  for (const double value : values) mean += std::clamp(value, least, most);
  mean /= static_cast<double>(values.size());
  for (const double value : values) squares += std::pow(std::clamp(value, least, most) - mean, 2);
  level.error = std::sqrt(squares / (level.count * (level.count - 1)));
  return level;
}

Level log_level_of(std::span<const double> values) {
  std::vector<double> logarithms(values.size());
  std::ranges::transform(values, logarithms.begin(), [](double value) { return std::log(value); });
  return level_of(std::move(logarithms));
}

Level grown(const Level& level, double factor) {
  return {level.centre, level.error / std::sqrt(factor), level.count * factor};
}

Level difference(const Level& minuend, const Level& subtrahend) {
  Level level{minuend.centre - subtrahend.centre, std::hypot(minuend.error, subtrahend.error),
              std::min(minuend.count, subtrahend.count)};
  if (level.count < 2 || level.error == 0) return level;
  const auto part = [&](const Level& side) {
    return std::pow(side.error / level.error, 4) / (side.count - 1);
  };
  level.count = 1 + 1 / (part(minuend) + part(subtrahend));
  return level;
}

double fixed_margin(const Level& level, double risk) {
  if (level.count < 2) return kInfinite;
  const boost::math::students_t student(level.count - 1);
  return level.error * boost::math::quantile(boost::math::complement(student, risk / 2));
}

// The mixture says little or nothing of the first few values, which is all that a slow rig may get.
// So three, four and five values each have a look of their own, for a share of the risk.
double sequential_margin(const Level& level, double risk) {
  constexpr double kSharePerLook = 0.1;
  const double margin = mixture_margin(level, (1 - 3 * kSharePerLook) * risk);
  if (level.count < 3 || level.count > 5) return margin;
  return std::min(margin, fixed_margin(level, kSharePerLook * risk));
}

}  // namespace rigscale::reports
