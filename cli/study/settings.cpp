#include "cli/study/settings.h"

#include <stdexcept>

#include "probes/system/text.h"

namespace rigscale::cli {

double number_setting(const Settings& settings, const std::string& axis) {
  const std::optional<double> number = probes::to_number(settings.at(axis));
  if (!number) throw std::logic_error("the axis " + axis + " is not a number");
  return *number;
}

}  // namespace rigscale::cli
