#include "reports/stats/sequential.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace rigscale::reports {
namespace {

// The share of seeded samples of noise whose interval ever misses 0, with a look after every value.
template <class Noise>
double share_ever_missed(Noise noise, double (*margin)(const Level&, double)) {
  constexpr int kSamples = 1500, kLooks = 60;
  int missed = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    std::mt19937 random(sample);
    std::vector<double> values;
    for (int look = 0; look < kLooks; ++look) {
      values.push_back(noise(random));
      const Level level = level_of(values);
      // No margin at this risk is under 1.96 errors, and margins are slow to compute.
      if (std::abs(level.centre) < 1.9 * level.error) continue;
      if (std::abs(level.centre) <= margin(level, 0.05)) continue;
      ++missed;
      break;
    }
  }
  return static_cast<double>(missed) / kSamples;
}

TEST(Sequential, KeepsItsErrorRateHoweverOftenOneLooks) {
  EXPECT_LE(share_ever_missed(std::normal_distribution<double>(), sequential_margin), 0.05);
  EXPECT_LE(share_ever_missed(std::student_t_distribution<double>(2), sequential_margin), 0.05);
  EXPECT_LE(share_ever_missed(std::cauchy_distribution<double>(), sequential_margin), 0.05);
}

TEST(Sequential, TheUsualIntervalDoesNot) {
  EXPECT_GT(share_ever_missed(std::normal_distribution<double>(), fixed_margin), 0.25);
}

TEST(Sequential, TheFixedMarginIsStudents) {
  const Level level = level_of({1, 2, 3, 4, 5});
  EXPECT_DOUBLE_EQ(level.centre, 3);
  EXPECT_NEAR(fixed_margin(level, 0.05), 2.7764 * std::sqrt(2.5 / 5), 1e-4);
}

TEST(Sequential, ThreeValuesGiveAnIntervalAndTwoDoNot) {
  EXPECT_TRUE(std::isinf(sequential_margin(level_of({1}), 0.05)));
  EXPECT_TRUE(std::isinf(sequential_margin(level_of({1, 2}), 0.05)));
  EXPECT_TRUE(std::isfinite(sequential_margin(level_of({1, 2, 3}), 0.001)));
}

TEST(Sequential, AStrayValueMovesNeitherCentreNorError) {
  const Level calm = level_of({1, 2, 3, 4, 5, 6, 7, 8}),
              wild = level_of({1, 2, 3, 4, 5, 6, 7, 800});
  EXPECT_DOUBLE_EQ(calm.centre, wild.centre);
  EXPECT_DOUBLE_EQ(calm.error, wild.error);
}

TEST(Sequential, ADifferenceHasWelchsDegreesOfFreedom) {
  const Level level = difference({5, 3, 4}, {1, 4, 9});
  EXPECT_DOUBLE_EQ(level.centre, 4);
  EXPECT_DOUBLE_EQ(level.error, 5);
  EXPECT_NEAR(level.count - 1, 625 / (81.0 / 3 + 256.0 / 8), 1e-9);
}

}  // namespace
}  // namespace rigscale::reports
