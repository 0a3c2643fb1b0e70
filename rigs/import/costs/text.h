// Small helpers for the text that graphs and cost files are written in.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace rigscale::costs {

bool is_utf16(std::string_view bytes);

// Decodes UTF-16 that has a byte-order mark, UTF-8, or else Windows-1252, and drops the mark.
// Throws BadFile for damaged UTF-16.
std::string as_utf8(std::string_view bytes);

// Without white space at either end, no-break spaces included.
std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

// A finite number with a decimal point, if that is all that `text` holds.
std::optional<double> to_number(std::string_view text);

// In single quotes and cut short, for a message.
std::string shown(std::string_view text);

// Counts from 1.
std::size_t line_at(std::string_view text, std::size_t offset);

}  // namespace rigscale::costs
