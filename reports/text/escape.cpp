#include "reports/text/escape.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

namespace rigscale::reports {
namespace {

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

bool is_ascii_alnum(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

// Bytes in the character that `text` starts with; 0 if it is not safe to show.
std::size_t showable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3fU);
  }
  // The smallest code of each length, which excludes overlong forms and the C1 controls.
  constexpr char32_t kSmallest[] = {0, 0, 0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool moves_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < kSmallest[length] || code > 0x10ffff || surrogate || moves_text ? 0 : length;
}

std::string quote_word(const std::string& word) {
  const auto plain = [](char c) { return is_ascii_alnum(c) || is_one_of(c, "_-+=.,:/@%"); };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;

  if (printable(word) == word) {
    std::string quoted = "'";
    for (char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return quoted + "'";
  }
  std::string quoted = "$'";
  for (char c : word) {
    quoted += plain(c) ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return quoted + "'";
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = showable_length(text);
    if (length > 0) {
      shown += text.substr(0, length);
    } else if (is_one_of(text[0], "\n\r\t")) {
      shown += ' ';
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::string html_text(std::string_view text) {
  std::string escaped;
  for (char c : printable(text)) {
    switch (c) {
      case '&':
        escaped += "&amp;";
        break;
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      case '"':
        escaped += "&quot;";
        break;
      case '\'':
        escaped += "&#39;";
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

std::string csv_text(std::string_view text) {
  std::string field = printable(text);
  const std::size_t first = field.find_first_not_of(' ');
  if (first != std::string::npos && is_one_of(field[first], "=+-@")) field.insert(0, "'");

  // Spreadsheets in many locales split at semicolons.
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string markdown_text(std::string_view text) {
  std::string shown = printable(text);
  shown.erase(0, shown.find_first_not_of(' '));  // an indent would start a code block
  const std::size_t after_digits = shown.find_first_not_of("0123456789");
  std::string escaped;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const char c = shown[i];
    if (is_one_of(c, "<>&")) {
      escaped += html_text({&c, 1});
      continue;
    }
    const char next = shown[i + 1];
    const bool inside_word = i > 0 && is_ascii_alnum(shown[i - 1]) && is_ascii_alnum(next);
    const bool starts_block =
        i == 0 ? is_one_of(c, "=+-@") : i == after_digits && is_one_of(c, ".)") && next == ' ';
    if (is_one_of(c, "\\`*[]|#~$") || (c == '_' && !inside_word) || starts_block) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string shell_quote(std::span<const std::string> words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + quote_word(word);
  return line;
}

// fmt knows which characters are double width, and tells only through the padding that it adds.
std::size_t display_width(std::string_view text) {
  const std::size_t field = text.size() + 1;
  return field - (fmt::formatted_size("{:<{}}", text, field) - text.size());
}

std::string elide(std::string_view text, std::size_t columns) {
  std::string shown = printable(text);
  if (display_width(shown) <= columns) return shown;
  std::size_t end = 0;
  for (std::size_t used = 0;;) {
    const std::string_view rest = std::string_view(shown).substr(end);
    const std::size_t length = showable_length(rest);
    used += display_width(rest.substr(0, length));
    if (used >= columns) break;
    end += length;
  }
  return shown.substr(0, end) + "…";
}

}  // namespace rigscale::reports
