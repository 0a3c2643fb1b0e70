// Keeps names and messages from files and users as text wherever they are shown. Every function
// accepts any bytes and returns valid UTF-8 without control characters.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rigscale::reports {

// Line breaks and tabs become spaces. Other control characters, direction overrides and bytes
// that are not UTF-8 are spelled out, as in \x1b.
std::string printable(std::string_view text);

// For element content and quoted attributes.
std::string html_text(std::string_view text);

// One field, quoted if need be. What a spreadsheet would run as a formula gets an apostrophe.
std::string csv_text(std::string_view text);

// For a paragraph, a heading or a table cell.
std::string markdown_text(std::string_view text);

// A line that a shell splits into exactly these words.
std::string shell_quote(std::span<const std::string> words);

// Terminal columns taken by text that is already printable.
std::size_t display_width(std::string_view text);

// The printable text, cut to `columns` with an ellipsis if it is longer.
std::string elide(std::string_view text, std::size_t columns);

}  // namespace rigscale::reports
