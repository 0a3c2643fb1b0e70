#include "cli/io/console.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace rigscale::cli {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_terminal(int descriptor) {
  return isatty(descriptor) == 1 && environment("TERM") != "dumb";
}

void append_json(std::string& text, const Json& value, std::size_t indent) {
  const auto is_number = [](const Json& item) { return item.is_number(); };
  if (!value.is_structured() || value.empty() ||
      (value.is_array() && std::all_of(value.begin(), value.end(), is_number))) {
    text += json_line(value);
    return;
  }
  text += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    text += item == value.begin() ? "\n" : ",\n";
    text.append(indent + 2, ' ');
    if (value.is_object()) text += json_line(item.key()) + ": ";
    append_json(text, *item, indent + 2);
  }
  text += '\n';
  text.append(indent, ' ');
  text += value.is_array() ? ']' : '}';
}

}  // namespace

std::string indented_json(const Json& value, std::size_t indent) {
  std::string text;
  append_json(text, value, indent);
  return text;
}

std::string json_text(const Json& document) { return indented_json(document, 0) + '\n'; }

std::string json_line(const Json& document) {
  return document.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void print_json(const Json& document) { print_text(json_text(document)); }

void print_text(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  // A reader that has seen enough, such as `head`, is no error.
  if (errno == EPIPE) return;
  throw std::invalid_argument(std::string("cannot write to standard output: ") +
                              std::strerror(errno) + ".");
}

bool colour_wanted() { return is_terminal(STDOUT_FILENO) && environment("NO_COLOR").empty(); }

bool progress_wanted() { return is_terminal(STDERR_FILENO); }

void print_status(std::string_view message) {
  std::string line(message);
  // Messages quote names from files, which must not be able to steer the terminal.
  std::replace_if(
      line.begin(), line.end(),
      [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter == 0x7f; }, '?');
  if (!line.ends_with('\n')) line += '\n';
  std::fputs(line.c_str(), stderr);
}

void print_warning(std::string_view message) { print_error("warning: " + std::string(message)); }

void print_error(std::string_view message) {
  // An error may quote a URL that was typed in the wrong place, with its password.
  std::string text(message);
  for (std::size_t start = 0; (start = text.find("://", start)) != text.npos;) {
    start += 3;
    const std::string word = text.substr(start, text.find_first_of(" \n", start) - start);
    const std::size_t at = word.rfind('@');
    if (at != word.npos && word.find(':') < at) text.replace(start, at, "***");
  }
  print_status("rigscale: " + text);
}

}  // namespace rigscale::cli
