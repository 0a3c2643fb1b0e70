// The text forms that the kernel uses in /proc and /sys: words, numbers and lists such as "0-3,8".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rigscale::probes {

std::string trimmed(std::string_view text);

// Keeps empty fields.
std::vector<std::string> split(std::string_view text, char separator);

// Splits at any run of white space.
std::vector<std::string> words(std::string_view text);

// Empty unless all of `text` is a finite number. Does not depend on the locale.
std::optional<double> to_number(std::string_view text);

// What follows `key` on the first line that starts with it, past any colon: reads "MemTotal: 5 kB",
// "nr_throttled 3" and "model name : X" alike.
std::optional<std::string> field(std::string_view text, std::string_view key);

// The first word of that field, as a number.
std::optional<double> number_field(std::string_view text, std::string_view key);

// Reads "0-3,8" or, as taskset does, "0-14:2". The result is sorted and has no repeats. Empty if
// the text is not such a list.
std::optional<std::vector<int>> parse_id_list(std::string_view text);

// The inverse: {0, 1, 2, 3, 8} gives "0-3,8".
std::string format_id_list(std::vector<int> ids);

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  for (const auto& item : range) {
    if (item == value) return true;
  }
  return false;
}

}  // namespace rigscale::probes
