#include "reports/formats/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/text/escape.h"

namespace rigscale::reports {
namespace {

// Line 0 holds the titles. A dash marks a missing figure, so that it cannot be read as zero.
std::string text_at(const Column& column, std::size_t line) {
  if (line == 0) return column.title;
  const std::string& cell = column.cells[line - 1];
  return cell.empty() && column.numeric ? "–" : cell;
}

}  // namespace

std::size_t row_count(const Table& table) { return table.empty() ? 0 : table[0].cells.size(); }

void add_row(Table& table, const std::vector<std::string>& cells) {
  for (std::size_t i = 0; i < table.size(); ++i) table[i].cells.push_back(cells.at(i));
}

std::string terminal_table(const Table& table) {
  if (row_count(table) == 0) return "";
  std::vector<std::string> lines(row_count(table) + 1);
  for (const Column& column : table) {
    std::size_t width = 0;
    for (std::size_t line = 0; line < lines.size(); ++line) {
      width = std::max(width, display_width(printable(text_at(column, line))));
    }
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string cell = printable(text_at(column, line));
      const std::string padding(width - display_width(cell), ' ');
      lines[line] += (column.numeric ? padding + cell : cell + padding) + "  ";
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return text;
}

std::string markdown_table(const Table& table) {
  if (row_count(table) == 0) return "";
  std::string text;
  for (std::size_t line = 0; line <= row_count(table); ++line) {
    for (const Column& column : table) text += "| " + markdown_text(text_at(column, line)) + " ";
    text += "|\n";
    if (line > 0) continue;
    for (const Column& column : table) text += column.numeric ? "|---:" : "|---";
    text += "|\n";
  }
  return text;
}

std::string html_table(const Table& table) {
  if (row_count(table) == 0) return "";
  std::string html = "<div class=\"table\" tabindex=\"0\"><table>\n";
  for (std::size_t line = 0; line <= row_count(table); ++line) {
    html += line == 0 ? "<thead><tr>" : "<tr>";
    for (const Column& column : table) {
      html += fmt::format("<{0}{1}>{2}</{0}>", line == 0 ? "th" : "td",
                          column.numeric ? " class=\"n\"" : "", html_text(text_at(column, line)));
    }
    html += line == 0 ? "</tr></thead><tbody>\n" : "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

}  // namespace rigscale::reports
