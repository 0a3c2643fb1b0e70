#include "reports/stats/stats.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <random>

namespace rigscale::reports {
namespace {

using Runs = std::vector<std::vector<double>>;

// Each run has a level of its own, as a process does; its frames scatter much less around it.
class SyntheticPoint {
 public:
  SyntheticPoint(double median_ms, double run_noise, unsigned seed)
      : median_ms_(median_ms), run_noise_(run_noise), random_(seed) {}

  Estimate measure(int run_count) {
    Runs runs(run_count);
    for (std::vector<double>& run : runs) {
      const double level = median_ms_ * std::exp(run_noise_ * normal_(random_));
      for (int frame = 0; frame < 5; ++frame)
        run.push_back(level * std::exp(0.01 * normal_(random_)));
    }
    return summarize(runs)->median;
  }

 private:
  double median_ms_;
  double run_noise_;
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
};

// The share of 1,500 trials whose interval holds the truth; its standard error is 0.6%.
template <typename Trial>
double coverage(double truth, Trial trial) {
  constexpr int kTrials = 1500;
  int hits = 0;
  for (int i = 0; i < kTrials; ++i) {
    const Interval interval = *trial().ci95;
    hits += interval.low <= truth && truth <= interval.high ? 1 : 0;
  }
  return static_cast<double>(hits) / kTrials;
}

TEST(Stats, QuantilesInterpolate) {
  EXPECT_DOUBLE_EQ(quantile({4, 1, 3, 2}, 0.5), 2.5);
  EXPECT_DOUBLE_EQ(quantile({4, 1, 3, 2}, 0), 1);
  EXPECT_DOUBLE_EQ(quantile({4, 1, 3, 2}, 1), 4);
  EXPECT_DOUBLE_EQ(quantile({10, 20}, 0.95), 19.5);
  EXPECT_DOUBLE_EQ(quantile({7}, 0.99), 7);
}

TEST(Stats, OneRunHasNoIntervalHoweverLong) {
  const FrameSummary summary = *summarize(Runs{std::vector<double>(1000, 2.0), {}});
  EXPECT_EQ(summary.median.value, 2);
  EXPECT_FALSE(summary.median.ci95);
  EXPECT_TRUE(std::isinf(relative_margin(summary.median)));
  EXPECT_FALSE(ratio(summary.median, {1, Interval{0.9, 1.1}}).ci95);
  EXPECT_FALSE(summarize(Runs{{}, {}}));
}

TEST(Stats, ThreeRunsGiveStudentsInterval) {
  // The logarithms are -0.1, 0 and 0.1, and t is 4.303 for two degrees of freedom.
  const Estimate estimate = median_of_runs({std::exp(-0.1), 1, std::exp(0.1)});
  EXPECT_NEAR(std::log(estimate.ci95->high), 4.303 * 0.1 / std::sqrt(3), 1e-4);
  EXPECT_NEAR(std::log(estimate.ci95->low), -4.303 * 0.1 / std::sqrt(3), 1e-4);
}

TEST(Stats, AStraySlowRunDoesNotWidenTheIntervalOfMany) {
  const Estimate estimate = median_of_runs({10, 10.1, 9.9, 10.2, 9.8, 10, 10.1, 9.9, 10, 50});
  EXPECT_LT(relative_margin(estimate), 0.02);
}

TEST(Stats, IntervalsCoverTheTrueMedian) {
  for (int runs : {2, 3, 5, 6, 8, 20}) {
    SyntheticPoint point(10, 0.08, runs);
    EXPECT_NEAR(coverage(10, [&] { return point.measure(runs); }), 0.95, 0.02) << runs << " runs";
  }
}

TEST(Stats, IntervalsCoverTheMedianOfSkewedRuns) {
  // Interference only ever adds time.
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): tests must repeat
  std::exponential_distribution<double> delay(1);
  for (int runs : {3, 5, 9}) {
    const auto trial = [&] {
      std::vector<double> medians(runs);
      for (double& median : medians) median = 10 + delay(random);
      return median_of_runs(medians);
    };
    EXPECT_GT(coverage(10 + std::log(2), trial), 0.92) << runs << " runs";
  }
}

TEST(Stats, RatiosCoverTheTrueSpeedup) {
  for (int runs : {3, 12}) {
    SyntheticPoint one_thread(18, 0.02, 1);
    SyntheticPoint two_threads(10, 0.08, 2);
    const auto trial = [&] { return ratio(one_thread.measure(runs), two_threads.measure(runs)); };
    const double share = coverage(1.8, trial);
    EXPECT_GT(share, 0.93) << runs << " runs";
    EXPECT_LT(share, 0.99) << runs << " runs";
  }
}

RC_GTEST_PROP(Stats, FiguresAreInOrder, ()) {
  const auto time = rc::gen::map(rc::gen::inRange(1, 1'000'000), [](int n) { return n / 1000.0; });
  const auto run = rc::gen::nonEmpty(rc::gen::container<std::vector<double>>(time));
  const Runs runs = *rc::gen::container<Runs>(*rc::gen::inRange<std::size_t>(2, 12), run);
  const FrameSummary summary = *summarize(runs);
  RC_ASSERT(summary.median.ci95->low <= summary.median.value);
  RC_ASSERT(summary.median.value <= summary.median.ci95->high);
  RC_ASSERT(summary.median.value <= summary.p95);
  RC_ASSERT(summary.p95 <= summary.p99);
}

}  // namespace
}  // namespace rigscale::reports
