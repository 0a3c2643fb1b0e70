// Charts with one labelled row per point: bars, or the spread of frame times. Each appends to
// `figures`: more than one if there are too many rows to take in at once.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/stats/stats.h"

namespace rigscale::reports {

struct RowText {
  std::string label;   // left of the plot
  std::string value;   // right of it
  std::string remark;  // after the value; for a row without a figure, in place of the plot
  std::string tooltip;
};

struct Bar {
  RowText text;
  std::optional<Estimate> length;
  std::optional<double> ceiling;
  std::string style;  // a class of the style sheet
};

// Bars start at zero, and the longest fills the plot.
void add_bar_charts(const std::string& caption, std::span<const Bar> bars,
                    std::vector<std::string>& figures);

// Milliseconds; all positive.
struct Spread {
  RowText text;
  double fastest = 0, p25 = 0, median = 0, p75 = 0, p99 = 0, slowest = 0;
};

// On a logarithmic axis that covers `range_ms` and the 24 and 10 fps lines.
void add_spread_charts(const std::string& caption, std::span<const Spread> rows, Interval range_ms,
                       std::vector<std::string>& figures);

}  // namespace rigscale::reports
