#include "probes/system/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

namespace rigscale::probes {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

// Far above any kernel's NR_CPUS; keeps "0-2000000000" from filling memory.
constexpr int kLargestId = 65535;

std::optional<int> to_id(std::string_view text) {
  const std::string digits = trimmed(text);
  int id = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), id);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  if (id < 0 || id > kLargestId) return std::nullopt;
  return id;
}

}  // namespace

std::string trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(kSpace) - first + 1));
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> fields;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    fields.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return fields;
}

std::vector<std::string> words(std::string_view text) {
  std::vector<std::string> found;
  for (size_t start = text.find_first_not_of(kSpace); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(kSpace, start);
    found.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(kSpace, end);
  }
  return found;
}

std::optional<double> to_number(std::string_view text) {
  const std::string digits = trimmed(text);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  if (!std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<std::string> field(std::string_view text, std::string_view key) {
  for (const std::string& line : split(text, '\n')) {
    if (!line.starts_with(key) || line.size() == key.size()) continue;
    const char next = line[key.size()];
    if (next != ':' && kSpace.find(next) == std::string_view::npos) continue;
    const std::string rest = trimmed(line.substr(key.size()));
    return rest.starts_with(':') ? trimmed(rest.substr(1)) : rest;
  }
  return std::nullopt;
}

std::optional<double> number_field(std::string_view text, std::string_view key) {
  const std::vector<std::string> parts = words(field(text, key).value_or(""));
  return parts.empty() ? std::nullopt : to_number(parts.front());
}

std::optional<std::vector<int>> parse_id_list(std::string_view text) {
  if (trimmed(text).empty()) return std::vector<int>{};
  std::set<int> ids;
  for (const std::string& item : split(text, ',')) {
    const std::vector<std::string> strided = split(item, ':');
    const std::vector<std::string> ends = split(strided.front(), '-');
    if (strided.size() > ends.size() || ends.size() > 2) return std::nullopt;
    const std::optional<int> first = to_id(ends.front());
    const std::optional<int> last = to_id(ends.back());
    const std::optional<int> stride = strided.size() == 2 ? to_id(strided.back()) : 1;
    if (!first || !last || !stride || *first > *last || *stride == 0) return std::nullopt;
    for (int id = *first; id <= *last; id += *stride) ids.insert(id);
  }
  return std::vector<int>(ids.begin(), ids.end());
}

std::string format_id_list(std::vector<int> ids) {
  std::ranges::sort(ids);
  std::string text;
  for (size_t first = 0; first < ids.size();) {
    size_t last = first;
    while (last + 1 < ids.size() && ids[last + 1] <= ids[last] + 1) ++last;
    if (!text.empty()) text += ',';
    text += std::to_string(ids[first]);
    if (ids[last] > ids[first]) text += '-' + std::to_string(ids[last]);
    first = last + 1;
  }
  return text;
}

}  // namespace rigscale::probes
