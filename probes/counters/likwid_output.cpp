#include "probes/counters/likwid_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "probes/system/text.h"

namespace rigscale::probes {
namespace {

// A table is a line "TABLE,Group 1 Metric,MEM,<rows>", a line "Metric,HWThread 0,...", and its
// rows, all padded with commas. The "Metric STAT" table that follows repeats them as statistics.
Maybe<std::vector<double>> metric_row(const std::vector<std::string>& lines,
                                      const std::string& metric) {
  bool in_metrics = false;
  size_t cpus = 0;
  for (const std::string& line : lines) {
    const std::vector<std::string> cells = split(trimmed(line), ',');
    if (cells[0] == "TABLE" || cells[0] == "STRUCT") {
      in_metrics = cells.size() > 1 && cells[1].ends_with(" Metric");
      cpus = 0;
    } else if (in_metrics && cells[0] == "Metric") {
      cpus = std::ranges::count_if(cells, [](const auto& cell) { return !cell.empty(); }) - 1;
    } else if (cpus > 0 && trimmed(cells[0]) == metric) {
      std::vector<double> values;
      for (size_t cpu = 1; cpu <= cpus; ++cpu) {
        const std::string cell = cpu < cells.size() ? cells[cpu] : "";
        const std::optional<double> value = to_number(cell);
        if (!value || *value < 0) {
          return Unavailable{
              fmt::format("dropped an impossible reading (likwid gave '{}' for {})", cell, metric)};
        }
        values.push_back(*value);
      }
      return values;
    }
  }
  return Unavailable{fmt::format("likwid did not report {}", metric)};
}

}  // namespace

std::vector<std::string> parse_likwid_groups(const std::vector<std::string>& lines) {
  std::vector<std::string> groups;
  for (const std::string& line : lines) {
    const std::vector<std::string> cells = split(line, '\t');
    if (cells.size() > 1 && words(cells[0]).size() == 1) groups.push_back(trimmed(cells[0]));
  }
  return groups;
}

Maybe<double> likwid_total(const std::vector<std::string>& lines, const std::string& metric) {
  const Maybe<std::vector<double>> row = metric_row(lines, metric);
  if (!row) return row.unavailable();
  return std::accumulate(row->begin(), row->end(), 0.0);
}

Maybe<double> likwid_runtime_s(const std::vector<std::string>& lines) {
  const Maybe<std::vector<double>> row = metric_row(lines, "Runtime (RDTSC) [s]");
  if (!row || row->front() == 0) return Unavailable{likwid_complaint(lines)};
  return row->front();
}

std::string likwid_complaint(const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    const std::string text = trimmed(line);
    if (text.empty() || text.starts_with("---") || text.starts_with("CPU ")) continue;
    if (text.starts_with("STRUCT,")) break;
    return fmt::format("likwid-perfctr said '{:.200}'", text);
  }
  return "likwid-perfctr gave no results";
}

}  // namespace rigscale::probes
