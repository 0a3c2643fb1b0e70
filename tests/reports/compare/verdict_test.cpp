#include "reports/compare/verdict.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace rigscale::reports {
namespace {

// Each is a scale in logarithms.
struct RunnerNoise {
  double process = 0;  // an offset that a process keeps for life
  double drift = 0;    // the machine's step from one burst to the next
  double burst = 0;    // of a burst alone; it only slows, and has no variance to bound it
};
constexpr RunnerNoise kCalmRunner{0.01, 0.002, 0.005}, kSharedRunner{0.03, 0.03, 0.05};

// Plays the gate's rounds on a made-up machine, and stops as the gate does.
class SyntheticGate {
 public:
  SyntheticGate(RunnerNoise noise, unsigned seed) : noise_(noise), random_(seed) {}

  Comparison run(double slowdown, std::size_t points, int most_rounds) {
    Comparison comparison{.design = Design::kPaired};
    comparison.points.resize(points);
    for (int round = 0; round < most_rounds; ++round) {
      bool played = false;
      for (ComparedPoint& point : comparison.points) {
        if (round > 0 && point.settled()) continue;
        point.base.status = point.candidate.status = Status::kMeasured;
        point.ratios.push_back(play_round(slowdown));
        played = true;
      }
      if (!played) break;
      judge(comparison);
    }
    return comparison;
  }

 private:
  double play_round(double slowdown) {
    const double offsets[] = {noise_.process * normal_(random_),
                              noise_.process * normal_(random_) + std::log1p(slowdown)};
    std::vector<double> bursts_ms[2];
    for (int pair = 0; pair < 8; ++pair) {
      for (const int side : {pair % 2, 1 - pair % 2}) {
        // The machine wanders, and also warms up all along.
        level_ += noise_.drift * (normal_(random_) + 0.1);
        const double stray = noise_.burst * std::abs(heavy_(random_));
        bursts_ms[side].push_back(std::exp(level_ + offsets[side] + std::min(stray, 5.0)));
      }
    }
    return round_ratio(bursts_ms[0], bursts_ms[1]);
  }

  RunnerNoise noise_;
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
  std::student_t_distribution<double> heavy_{2};
  double level_ = 0;
};

struct Tally {
  int pass = 0, regression = 0, missed = 0;  // of 500 trials; the last by any point's interval
  double mean_rounds = 0;
};

Tally trials(RunnerNoise noise, double slowdown, std::size_t points = 1, int most_rounds = 100) {
  constexpr unsigned kTrials = 500;
  Tally tally;
  for (unsigned seed = 0; seed < kTrials; ++seed) {
    const Comparison comparison = SyntheticGate(noise, seed).run(slowdown, points, most_rounds);
    tally.pass += comparison.verdict == Verdict::kPass ? 1 : 0;
    tally.regression += comparison.verdict == Verdict::kRegression ? 1 : 0;
    tally.mean_rounds += static_cast<double>(comparison.points[0].ratios.size()) / kTrials;
    const auto misses = [&](const ComparedPoint& point) {
      const Interval range = point.checks.at(0).figure.value().ci95.value();
      return 1 + slowdown < range.low || 1 + slowdown > range.high;
    };
    tally.missed += std::ranges::any_of(comparison.points, misses) ? 1 : 0;
  }
  return tally;
}

TEST(Verdict, IdenticalSidesPassAndStopEarly) {
  const Tally calm = trials(kCalmRunner, 0), shared = trials(kSharedRunner, 0);
  EXPECT_LE(calm.regression, 5);
  EXPECT_GE(calm.pass, 490);
  EXPECT_LT(calm.mean_rounds, 10);
  EXPECT_LE(shared.regression, 5);
  EXPECT_GE(shared.pass, 450);
  EXPECT_GT(shared.mean_rounds, 2 * calm.mean_rounds);
}

TEST(Verdict, FivePerCentIsCaught) {
  for (const RunnerNoise& noise : {kCalmRunner, kSharedRunner}) {
    const Tally tally = trials(noise, 0.05);
    EXPECT_GE(tally.regression, 480);
    EXPECT_LE(tally.pass, 10);
  }
}

TEST(Verdict, IntervalsHoldWhereTheGateStops) {
  for (const double slowdown : {-0.1, 0.02, 0.04}) {
    EXPECT_LE(trials(kSharedRunner, slowdown).missed, 25) << slowdown;
  }
}

TEST(Verdict, ManyPointsRaiseNoMoreAlarmsThanOne) {
  const Tally tally = trials(kSharedRunner, 0, 10, 12);
  EXPECT_LE(tally.regression, 5);
  EXPECT_LE(tally.missed, 25);
}

Comparison judged_ratios(std::vector<double> ratios, bool fixed_runs = false) {
  Comparison comparison{.design = Design::kPaired, .fixed_runs = fixed_runs};
  comparison.points.push_back(
      {.base = {Status::kMeasured}, .candidate = {Status::kMeasured}, .ratios = std::move(ratios)});
  judge(comparison);
  return comparison;
}

std::vector<double> ratios_around(double centre, double spread, int count) {
  std::vector<double> ratios(count);
  for (int i = 0; i < count; ++i) ratios[i] = centre * std::exp(i % 2 == 0 ? spread : -spread);
  return ratios;
}

TEST(Verdict, FollowsTheEstimateAndTheInterval) {
  // Surely slower, but within the threshold.
  EXPECT_EQ(judged_ratios(ratios_around(1.015, 0.001, 10)).verdict, Verdict::kPass);
  EXPECT_EQ(judged_ratios(ratios_around(1.025, 0.001, 10)).verdict, Verdict::kRegression);
  EXPECT_EQ(judged_ratios(ratios_around(0.5, 0.1, 10)).verdict, Verdict::kPass);
  // Twice the threshold is not ruled out; no slowdown is not ruled out.
  EXPECT_EQ(judged_ratios(ratios_around(1.0, 0.05, 10)).verdict, Verdict::kInconclusive);
  EXPECT_EQ(judged_ratios(ratios_around(1.04, 0.05, 10)).verdict, Verdict::kInconclusive);
  EXPECT_EQ(judged_ratios({1.0}).verdict, Verdict::kInconclusive);
}

TEST(Verdict, ACountSetInAdvanceNeedsNoAllowanceForLooking) {
  EXPECT_EQ(judged_ratios(ratios_around(1, 0.025, 6), true).verdict, Verdict::kPass);
  EXPECT_EQ(judged_ratios(ratios_around(1, 0.025, 6), false).verdict, Verdict::kInconclusive);
}

TEST(Verdict, TheRunsThatItAsksForAreEnough) {
  const double growth = growth_needed(judged_ratios(ratios_around(1, 0.05, 20))).value();
  // The gate's forecast adds half.
  const int count = 2 * static_cast<int>(std::ceil(1.5 * 10 * growth));
  EXPECT_EQ(judged_ratios(ratios_around(1, 0.05, count)).verdict, Verdict::kPass);
  EXPECT_LT(count, 100);
}

TEST(Verdict, NothingMeasuredIsNeverAPass) {
  Comparison comparison = judged_ratios(ratios_around(1, 0.001, 10));
  ASSERT_EQ(comparison.verdict, Verdict::kPass);
  for (const Status status : {Status::kFailed, Status::kSkipped, Status::kPlanned}) {
    Comparison with_another = comparison;
    with_another.points.push_back({.base = {status}, .candidate = {Status::kMeasured}});
    judge(with_another);
    EXPECT_EQ(with_another.verdict, Verdict::kInconclusive);
  }
  comparison.points.clear();
  judge(comparison);
  EXPECT_EQ(comparison.verdict, Verdict::kInconclusive);
}

}  // namespace
}  // namespace rigscale::reports
