// Reads numbers that the user typed. Each function throws std::invalid_argument, with `place` (a
// flag, or a file and field) at the head of the message, unless all of `text` is within bounds.
#pragma once

#include <string_view>

namespace rigscale::cli {

double parse_number(std::string_view place, std::string_view text, double least, double most);
int parse_integer(std::string_view place, std::string_view text, int least, int most);

// Seconds, from "30s", "500ms", "2m", "1h", "1m30s" or a bare number of seconds. Always positive.
double parse_duration(std::string_view place, std::string_view text);

// Bytes, from "512MB", "1.5G", "64 KiB" or a bare number of megabytes. Each unit is 1,024 times the
// one before, however it is spelled.
double parse_bytes(std::string_view place, std::string_view text, double least, double most);

}  // namespace rigscale::cli
