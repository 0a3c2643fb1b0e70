// Reads costs from CSV: a table of names and costs, or the events of Maya's profiler.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "rigs/import/costs/cost_file.h"
#include "rigs/import/costs/csv.h"
#include "rigs/import/costs/fields.h"
#include "rigs/import/text.h"

namespace rigscale::costs {
namespace {

constexpr std::size_t kMostTitleRows = 50;
constexpr const char* kHeaderRemedy =
    "Start the table with a header such as name,cost_us (or cost_ns, cost_ms, cost_s).";

// "Cost (ms)", "cost_ms" and "costMs" all give "cost" and "ms".
std::vector<std::string> words_of(std::string_view title) {
  std::vector<std::string> words(1);
  char before = 0;
  for (const char letter : title) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool in_word = byte >= 0x80 || std::isalpha(byte) != 0;
    const bool hump = before >= 'a' && before <= 'z' && std::isupper(byte) != 0 && letter != 'S';
    if ((!in_word || hump) && !words.back().empty()) words.emplace_back();
    if (in_word) words.back() += static_cast<char>(std::tolower(byte));
    before = letter;
  }
  return words;
}

std::optional<double> unit_us(std::string_view word) {
  static const std::map<std::string_view, double> units{
      {"ns", 1e-3},   {"nsec", 1e-3},  {"nano", 1e-3},       {"nanosecond", 1e-3},
      {"us", 1},      {"usec", 1},     {"micro", 1},         {"microsecond", 1},
      {"\u00b5s", 1}, {"\u03bcs", 1},  {"\u00b5sec", 1},     {"ms", 1e3},
      {"msec", 1e3},  {"milli", 1e3},  {"millisecond", 1e3}, {"s", 1e6},
      {"sec", 1e6},   {"second", 1e6}, {"minute", 6e7}};
  auto found = units.find(word);
  if (found == units.end() && word.size() > 3 && word.ends_with('s')) {
    found = units.find(word.substr(0, word.size() - 1));
  }
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> unit_in_title(std::string_view title) {
  const std::vector<std::string> words = words_of(title);
  for (const std::string& word : words) {
    if (const auto unit = unit_us(word)) return unit;
  }
  return std::nullopt;
}

bool mentions(std::string_view title, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(words_of(title), [&](const std::string& word) {
    return std::ranges::count(wanted, word) > 0;
  });
}

// How surely a title is that of the costs; 0 if it is not.
int cost_rank(std::string_view title) {
  if (mentions(title, {"start", "end", "count", "calls", "percent", "share", "date"})) return 0;
  if (title.find('%') != std::string_view::npos) return 0;
  if (mentions(title, {"cost", "costs"})) return 4;
  if (!unit_in_title(title) && !mentions(title, {"time", "duration", "dur", "elapsed"})) return 0;
  if (mentions(title, {"self", "exclusive"})) return 3;
  return mentions(title, {"total", "sum", "max", "min", "inclusive"}) ? 1 : 2;
}

int name_rank(std::string_view title) {
  if (cost_rank(title) > 0 || mentions(title, {"type", "id", "count"})) return 0;
  return (mentions(title, {"name"}) ? 2 : 0) + (mentions(title, {"node", "operation"}) ? 1 : 0);
}

struct Layout {
  std::size_t first_row = 0, name = 0, cost = 1;
  std::size_t width = SIZE_MAX;
  double unit_us = 1;
};

// The header is the first row that names both columns, or else the first of two or more cells if
// none of them is a number. Rows above it are titles.
Layout find_layout(const Csv& csv, CostFile& file) {
  const auto filled = [](const CsvRow& row) {
    return std::ranges::count_if(row.cells, [](const auto& cell) { return !cell.empty(); });
  };
  const auto is_header = [&](const CsvRow& row) {
    return filled(row) > 1 && std::ranges::none_of(row.cells, looks_numeric);
  };
  const auto names_both = [&](const CsvRow& row) {
    return is_header(row) && std::ranges::any_of(row.cells, cost_rank) &&
           std::ranges::any_of(row.cells, name_rank);
  };
  const auto top = std::span(csv.rows).first(std::min(csv.rows.size(), kMostTitleRows));
  auto row = std::ranges::find_if(top, names_both);
  if (row == top.end()) row = std::ranges::find_if(top, [&](auto& r) { return filled(r) > 1; });
  if (row == top.end()) throw BadFile("no row holds both a name and a cost.", kHeaderRemedy);

  const std::vector<std::string>& cells = row->cells;
  const auto first_filled = [&](std::size_t from) {
    while (cells[from].empty()) ++from;
    return from;
  };
  Layout layout{.first_row = static_cast<std::size_t>(row - top.begin()), .width = cells.size()};
  layout.name = first_filled(0);
  layout.cost = first_filled(layout.name + 1);
  if (!is_header(*row)) {
    layout.width = layout.cost + 1;
    return layout;
  }
  ++layout.first_row;
  const std::size_t cost = std::ranges::max_element(cells, {}, cost_rank) - cells.begin();
  const std::size_t name = std::ranges::max_element(cells, {}, name_rank) - cells.begin();
  if (name_rank(cells[name]) > 0) layout.name = name;
  if (cost_rank(cells[cost]) > 0) {
    if (cost == layout.name) layout.name = layout.cost;
    layout.cost = cost;
  } else if (filled(*row) > 2) {
    throw BadFile(fmt::format("line {}: no column is named as the cost.", row->line),
                  kHeaderRemedy);
  } else if (layout.cost == layout.name) {
    layout.cost = first_filled(0);
  }
  const std::string& title = cells[layout.cost];
  if (mentions(title, {"cycles", "ticks", "frames", "fps"})) {
    throw BadFile(fmt::format("line {}: {} is not a unit of time.", row->line, shown(title)),
                  kHeaderRemedy);
  }
  layout.unit_us = unit_in_title(title).value_or(1);
  if (cost_rank(title) == 0 || std::ranges::count_if(cells, cost_rank) > 1) {
    file.warnings.push_back(
        fmt::format("the costs are taken from the column {}, in units of {} us.", shown(title),
                    layout.unit_us));
  }
  return layout;
}

double read_time_us(const NumberColumn& column, const CsvRow& row, double default_unit_us) {
  const auto [number, suffix] = column.read(row);
  const std::optional<double> unit = suffix.empty() ? default_unit_us : unit_us(lower_case(suffix));
  if (!unit) {
    throw BadFile(fmt::format("line {}: {} is not a unit of time.", row.line, shown(suffix)),
                  "Use ns, us, ms or s.");
  }
  return number * *unit;
}

double checked_cost(double cost_us, const CsvRow& row, std::string_view name) {
  if (cost_us >= 0 && cost_us <= kMostCostUs) return cost_us;
  throw BadFile(fmt::format("line {}: the cost of {} is {}, but must be {}.", row.line, shown(name),
                            cost_us, kCostRange),
                "Correct that cell, or leave it empty.");
}

bool is_blank(std::string_view cell) {
  const std::string text = lower_case(cell);
  return text.empty() || text == "-" || text == "n/a" || text == "#n/a" || text == "na" ||
         text == "null";
}

void read_rows(Csv csv, CostFile& file) {
  std::erase_if(csv.rows, [](const CsvRow& row) {
    return row.cells[0].starts_with('#') && (row.cells.size() == 1 || row.cells[0].size() > 1) &&
           std::ranges::none_of(row.cells, looks_numeric) &&
           std::ranges::none_of(row.cells, cost_rank);
  });
  if (csv.rows.empty()) return;
  const Layout layout = find_layout(csv, file);
  const NumberColumn costs(csv, layout.first_row, layout.cost);
  std::unordered_map<std::string_view, std::size_t> lines;
  std::size_t blanks = 0;
  for (const CsvRow& row : std::span(csv.rows).subspan(layout.first_row)) {
    const std::string_view name = row.cell(layout.name);
    if (layout.first_row > 0 && row.cells == csv.rows[layout.first_row - 1].cells) continue;
    if (name.empty() || is_blank(row.cell(layout.cost))) {
      ++blanks;
      continue;
    }
    // An unquoted "9,000" or "1,5" would be read as 9 or 1.
    if (csv.delimiter == ',' && row.cells.size() > layout.width &&
        looks_numeric(row.cell(layout.cost + 1))) {
      throw BadFile(fmt::format("line {} has {} cells, where {} are expected.", row.line,
                                row.cells.size(), layout.width),
                    "Quote cells that hold commas, and give every column a title.");
    }
    if (const auto [entry, added] = lines.emplace(name, row.line); !added) {
      throw BadFile(fmt::format("line {}: {} is a duplicate of line {}.", row.line, shown(name),
                                entry->second),
                    "Give each node one cost.");
    }
    file.rows.push_back(
        {std::string(name), checked_cost(read_time_us(costs, row, layout.unit_us), row, name)});
  }
  if (blanks == 0) return;
  file.warnings.push_back(fmt::format("{} row(s) lack a name or a cost: ignored.", blanks));
}

std::size_t column_titled(const CsvRow& header, std::string_view title) {
  const auto found = std::ranges::find_if(header.cells, [&](const std::string& cell) {
    return lower_case(cell).starts_with(title) ||
           lower_case(cell).starts_with("#" + std::string(title));
  });
  return found == header.cells.end() ? SIZE_MAX : found - header.cells.begin();
}

bool is_profiler_header(const CsvRow& row) {
  return column_titled(row, "event time") != SIZE_MAX && column_titled(row, "duration") != SIZE_MAX;
}

void read_profiler_events(const Csv& csv, std::size_t header_row, CostFile& file) {
  const CsvRow& header = csv.rows[header_row];
  const auto column = [&](std::string_view title) { return column_titled(header, title); };
  const std::size_t start = column("event time"), duration = column("duration"),
                    name = column("event name"), description = column("description"),
                    category = column("event category"), thread = column("thread id");
  const NumberColumn starts(csv, header_row + 1, start), durations(csv, header_row + 1, duration);
  const double start_unit = unit_in_title(header.cell(start)).value_or(1);
  const double duration_unit = unit_in_title(header.cell(duration)).value_or(1);
  std::map<std::string_view, std::uint32_t> threads;
  for (const CsvRow& row : std::span(csv.rows).subspan(header_row + 1)) {
    if (is_blank(row.cell(duration)) || row.cells == header.cells) continue;
    // Marking a node dirty is not a run of it.
    if (lower_case(row.cell(category)).find("dirty") != std::string::npos) continue;
    const double duration_us = read_time_us(durations, row, duration_unit);
    // An event that is a mere moment says nothing of a cost.
    if (checked_cost(duration_us, row, row.cell(name)) == 0) continue;
    file.events.push_back({std::string(row.cell(description)), std::string(row.cell(name)),
                           threads.emplace(row.cell(thread), threads.size()).first->second,
                           read_time_us(starts, row, start_unit), duration_us, true});
  }
}

}  // namespace

CostFile read_cost_table(std::string_view text, MemoryBudget& memory) {
  constexpr double kBytesPerCharacter = 16;
  memory.require(text.size() * kBytesPerCharacter, "the table");
  Csv csv = read_csv(text);
  CostFile file;
  for (std::size_t row = 0; row < std::min(csv.rows.size(), kMostTitleRows); ++row) {
    if (!is_profiler_header(csv.rows[row])) continue;
    read_profiler_events(csv, row, file);
    return file;
  }
  read_rows(std::move(csv), file);
  return file;
}

}  // namespace rigscale::costs
