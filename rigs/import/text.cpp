#include "rigs/import/text.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "rigs/import/limits.h"

namespace rigscale {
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

std::string decode_if_marked(std::string bytes) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    std::optional<std::string> text = decode(bytes, "UTF-16", 2);
    if (!text) throw BadFile("the UTF-16 text is damaged.", "Save it again as UTF-8.");
    bytes = *std::move(text);
  }
  // A tool that adds a mark may not look for one first.
  std::size_t start = 0;
  while (std::string_view(bytes).substr(start).starts_with(kMark)) start += kMark.size();
  bytes.erase(0, start);
  return bytes;
}

std::string as_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) {
    return std::string(bytes);
  }
  std::optional<std::string> text = decode(bytes, "UTF-8", 1);
  if (!text) text = decode(bytes, "WINDOWS-1252", 3);
  // Five bytes mean nothing in Windows-1252.
  if (!text) text = decode(bytes, "ISO-8859-1", 2);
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

std::string_view cut_short(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  while (most_bytes > 0 && (text[most_bytes] & 0xc0) == 0x80) --most_bytes;
  return text.substr(0, most_bytes);
}

std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  return fmt::format("'{}{}'", cut_short(text, kLongest), text.size() > kLongest ? "..." : "");
}

bool sounds_like_finger(std::string_view name) {
  constexpr std::array kWords{"finger", "index", "thumb", "pinky"};
  const std::string lower = lower_case(name);
  return std::ranges::any_of(kWords, [&](auto word) { return lower.find(word) != lower.npos; });
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  return std::ranges::count(text.substr(0, offset), '\n') + 1;
}

}  // namespace rigscale
