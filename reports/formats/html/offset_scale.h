// For charts of dots, whose axis need not start at zero.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rigscale::reports {

// Linear, between round numbers that enclose `lowest` and `highest`. Values outside land on its
// ends.
class OffsetScale {
 public:
  OffsetScale(double lowest, double highest, double from, double to);

  double operator()(double value) const;
  const std::vector<double>& ticks() const { return ticks_; }

 private:
  double from_, to_;
  std::vector<double> ticks_;
};

std::string svg_dot(std::string_view classes, double x, double y, double radius);

}  // namespace rigscale::reports
