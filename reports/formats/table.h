// A table of unescaped text, and its form in each format.
#pragma once

#include <string>
#include <vector>

namespace rigscale::reports {

struct Column {
  std::string title;
  bool numeric = false;            // aligned to the right
  std::vector<std::string> cells;  // one per row; empty where there is no figure
};

// All columns are equally long.
using Table = std::vector<Column>;

std::size_t row_count(const Table& table);

// One cell for each column.
void add_row(Table& table, const std::vector<std::string>& cells);

// Each gives an empty string for a table without rows.
std::string terminal_table(const Table& table);
std::string markdown_table(const Table& table);
std::string html_table(const Table& table);

}  // namespace rigscale::reports
