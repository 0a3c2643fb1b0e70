#include "rigs/import/costs/text.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "rigs/import/limits.h"

namespace rigscale::costs {
namespace {

std::optional<std::string> decode(std::string_view bytes, const char* encoding,
                                  std::size_t most_growth) {
  const iconv_t converter = iconv_open("UTF-8", encoding);  // NOLINT(misc-misplaced-const)
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(bytes.size() * most_growth, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size(), out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::string as_utf8(std::string_view bytes) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  while (bytes.starts_with(kMark)) bytes.remove_prefix(kMark.size());
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) {
    return std::string(bytes);
  }
  std::optional<std::string> text;
  if (is_utf16(bytes)) {
    text = decode(bytes, "UTF-16", 2);
  } else {
    text = decode(bytes, "UTF-8", 1);
    if (!text) text = decode(bytes, "WINDOWS-1252", 3);
    // Five bytes mean nothing in Windows-1252.
    if (!text) text = decode(bytes, "ISO-8859-1", 2);
  }
  if (!text) throw BadFile("the text cannot be decoded.", "Save it again as UTF-8.");
  return *std::move(text);
}

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = SIZE_MAX; text.size() != before;) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::optional<double> to_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  if (text.size() <= kLongest) return fmt::format("'{}'", text);
  std::size_t end = kLongest;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // not inside a UTF-8 character
  return fmt::format("'{}...'", text.substr(0, end));
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  return std::ranges::count(text.substr(0, offset), '\n') + 1;
}

}  // namespace rigscale::costs
