// Figures against the thread count, with their intervals and the ideal line.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/text/figures.h"

namespace rigscale::reports {

// The style sheet has this many colours, and each goes with a marker shape of its own.
constexpr std::size_t kMostLines = 6;

struct LineMark {
  int threads = 1;
  Estimate figure;
};

struct Line {
  std::string name;
  std::vector<LineMark> marks;  // by thread count; may be empty
};

enum class LineKind { kSpeedup, kEfficiency };

struct LineChart {
  std::string caption;
  LineKind kind = LineKind::kSpeedup;
  std::vector<Line> lines;  // kMostLines at most
};

// The charts are drawn to one scale, so that they can be compared by eye.
std::string line_charts(std::span<const LineChart> charts);

std::string line_legend(std::span<const Line> lines);

}  // namespace rigscale::reports
