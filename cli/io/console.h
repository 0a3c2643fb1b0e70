// The two standard streams. Results go to standard output; all else goes to standard error.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace rigscale::cli {

// Keeps fields in the order they were added.
using Json = nlohmann::ordered_json;

// Indented, with lists of numbers on one line, and ending in a newline. Bytes that are not UTF-8
// become U+FFFD.
std::string json_text(const Json& document);
std::string json_line(const Json& document);  // on one line, with no newline
// For a place `indent` columns deep in a larger document; it neither starts nor ends with a space.
std::string indented_json(const Json& value, std::size_t indent);

// To standard output. These throw std::invalid_argument if it cannot be written.
void print_json(const Json& document);
void print_text(std::string_view text);

// Whether standard output is a terminal that wants colour. Honours NO_COLOR.
bool colour_wanted();
// Whether standard error is a terminal on which a line can be redrawn.
bool progress_wanted();

// To standard error, on a line of their own and without control characters.
void print_status(std::string_view message);
void print_warning(std::string_view message);  // "rigscale: warning: ..."
void print_error(std::string_view message);    // "rigscale: ..."

}  // namespace rigscale::cli
