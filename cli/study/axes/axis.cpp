#include "cli/study/axes/axis.h"

#include <fmt/format.h>

#include <cctype>
#include <set>
#include <stdexcept>

#include "cli/io/numbers.h"
#include "probes/system/text.h"
#include "rigs/suggest.h"

namespace rigscale::cli {

Values parse_axis(const Axis& axis, const std::string& place,
                  const std::vector<std::string>& lists) {
  Values values;
  std::set<std::string> seen;
  for (const std::string& list : lists) {
    for (std::string item : probes::split(list, ',')) {
      item = probes::trimmed(item);
      if (item.empty()) {
        throw std::invalid_argument(fmt::format(
            "{}: '{}' has an empty item.\nPut one comma between values, and none at the ends.",
            place, list));
      }
      for (char& letter : item) letter = std::tolower(static_cast<unsigned char>(letter));
      for (const std::string& value : axis.parse(place, item)) {
        if (seen.insert(value).second) values.push_back(value);
      }
    }
  }
  return values;
}

std::string skip_reason(const Axis& axis, const Settings& settings, const Outcome& outcome) {
  return fmt::format("{}={} skipped: {}", axis.name, settings.at(axis.name), outcome.reason());
}

Axis choice_axis(std::string name, const std::string& help, const Values& names) {
  Axis axis{std::move(name), fmt::format("{}: {}", help, fmt::join(names, ", ")), names.front()};
  axis.parse = [names](const std::string& place, const std::string& item) {
    if (probes::contains(names, item)) return Values{item};
    throw std::invalid_argument(
        fmt::format("{}: '{}' is not one of its values.\n{}", place, item, suggest(item, names)));
  };
  return axis;
}

Axis choice_axis(std::string name, const std::string& help,
                 std::span<const std::string_view> names) {
  return choice_axis(std::move(name), help, Values(names.begin(), names.end()));
}

ValueParser whole_numbers(int least, int most) {
  return [=](const std::string& place, const std::string& item) {
    const std::size_t dash = item.find('-', 1);
    const bool range = dash != std::string::npos && dash + 1 < item.size();
    const int first = parse_integer(place, range ? item.substr(0, dash) : item, least, most);
    const int last = range ? parse_integer(place, item.substr(dash + 1), least, most) : first;
    if (last < first) {
      throw std::invalid_argument(fmt::format("{}: the range '{}' runs backwards.\nWrite {}-{}.",
                                              place, item, last, first));
    }
    Values values;
    for (int value = first; value <= last; ++value) values.push_back(std::to_string(value));
    return values;
  };
}

ValueParser real_numbers(double least, double most) {
  return [=](const std::string& place, const std::string& item) {
    // Adding zero turns -0 into 0.
    return Values{fmt::format("{}", parse_number(place, item, least, most) + 0.0)};
  };
}

}  // namespace rigscale::cli
