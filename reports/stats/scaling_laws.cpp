#include "reports/stats/scaling_laws.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace rigscale::reports {
namespace {

constexpr std::size_t kLawTerms = 3;  // the serial, the parallel and the coherency time
using LawTerms = std::array<double, kLawTerms>;

// Least squares over the terms whose bit is set in `used`, by the normal equations. The others are
// 0.
LawTerms solve_terms(std::span<const ThreadTime> times, unsigned used) {
  std::array<std::array<double, kLawTerms + 1>, kLawTerms> rows{};
  for (const auto& [threads, ms] : times) {
    std::array<double, kLawTerms + 1> row{1 / ms, 1 / (threads * ms), (threads - 1) / ms, 1};
    for (std::size_t i = 0; i < kLawTerms; ++i) row[i] *= used >> i & 1;
    for (std::size_t i = 0; i < kLawTerms; ++i) {
      for (std::size_t j = 0; j <= kLawTerms; ++j) rows[i][j] += row[i] * row[j];
    }
  }
  for (std::size_t pivot = 0; pivot < kLawTerms; ++pivot) {
    if (rows[pivot][pivot] == 0) rows[pivot][pivot] = 1;
    for (std::size_t i = 0; i < kLawTerms; ++i) {
      const double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
      for (std::size_t j = 0; j <= kLawTerms; ++j) rows[i][j] -= factor * rows[pivot][j];
    }
  }
  LawTerms terms{};
  for (std::size_t i = 0; i < kLawTerms; ++i) terms[i] = rows[i][kLawTerms] / rows[i][i];
  return terms;
}

// With so few terms, every choice of those to hold at 0 can be tried.
std::optional<LawFit> fit_law(std::span<const ThreadTime> times, std::size_t term_count) {
  // A further term must explain more than rounding does.
  constexpr double kLeastImprovement = 1e-12;
  if (times.size() <= term_count) return std::nullopt;
  std::optional<LawFit> best;
  double least_squares = HUGE_VAL;
  for (unsigned used = 1; used < 1u << term_count; ++used) {
    const auto [serial_ms, parallel_ms, coherency_ms] = solve_terms(times, used);
    const double one_ms = serial_ms + parallel_ms;
    if (!(serial_ms >= 0 && parallel_ms >= 0 && coherency_ms >= 0 && one_ms > 0)) continue;
    LawFit fit{one_ms, serial_ms / one_ms, coherency_ms / one_ms};
    double squares = 0;
    for (const auto& [threads, ms] : times) {
      const double error = std::abs(fit.ms_at(threads) / ms - 1);
      squares += error * error;
      fit.worst_error = std::max(fit.worst_error, error);
    }
    if (squares > least_squares - kLeastImprovement) continue;
    least_squares = squares;
    best = fit;
  }
  return best;
}

}  // namespace

double LawFit::ms_at(double threads) const {
  return one_thread_ms * (serial + (1 - serial) / threads + coherency * (threads - 1));
}

std::optional<double> LawFit::peak_threads() const {
  if (coherency == 0) return std::nullopt;
  return std::max(std::sqrt((1 - serial) / coherency), 1.0);
}

std::optional<LawFit> fit_amdahl(std::span<const ThreadTime> times) { return fit_law(times, 2); }
std::optional<LawFit> fit_usl(std::span<const ThreadTime> times) { return fit_law(times, 3); }

}  // namespace rigscale::reports
