#include "reports/formats/html/offset_scale.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/formats/html/svg.h"

namespace rigscale::reports {

OffsetScale::OffsetScale(double lowest, double highest, double from, double to)
    : from_(from), to_(to) {
  const double step = Scale::linear(1.3 * (highest - lowest), 0, 1).ticks().at(1);
  const auto first = std::llround(std::floor(lowest / step));
  const auto last = std::max(std::llround(std::ceil(highest / step)), first + 1);
  for (auto i = first; i <= last; ++i) ticks_.push_back(static_cast<double>(i) * step);
}

double OffsetScale::operator()(double value) const {
  const double share = (value - ticks_.front()) / (ticks_.back() - ticks_.front());
  return std::lerp(from_, to_, std::clamp(share, 0.0, 1.0));
}

std::string svg_dot(std::string_view classes, double x, double y, double radius) {
  return fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{:.1f}"/>)", classes, x, y,
                     radius);
}

}  // namespace rigscale::reports
