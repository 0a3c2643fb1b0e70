#include "rigs/import/gltf/uri.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdint>

#include "rigs/import/text.h"

namespace rigscale::gltf {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::uint8_t byte = 0;
    const char* digits = text.data() + i + 1;
    const bool escape = text[i] == '%' && i + 2 < text.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escape ? static_cast<char>(byte) : text[i];
    if (escape) i += 2;
  }
  return decoded;
}

constexpr std::uint8_t kNotBase64 = 0xff;
constexpr auto kBase64Values = [] {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::uint8_t, 256> values{};
  values.fill(kNotBase64);
  for (std::size_t value = 0; value < kDigits.size(); ++value) values[kDigits[value]] = value;
  values['-'] = values['+'];  // the URL-safe alphabet
  values['_'] = values['/'];
  return values;
}();

std::optional<std::string> base64_decoded(std::string_view text) {
  std::string bytes;
  bytes.reserve(text.size() / 4 * 3 + 2);
  std::uint32_t pending = 0;
  int bits = 0;
  for (const unsigned char letter : text.substr(0, text.find_last_not_of("= \r\n") + 1)) {
    if (kBase64Values[letter] == kNotBase64) {
      if (std::isspace(letter) != 0) continue;
      return std::nullopt;
    }
    pending = pending << 6 | kBase64Values[letter];
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes += static_cast<char>(pending >> bits);
  }
  return bytes;
}

}  // namespace

bool is_data_uri(std::string_view uri) { return lower_case(uri.substr(0, 5)) == "data:"; }

std::optional<std::string> decode_data_uri(std::string_view uri) {
  const std::size_t comma = uri.find(',');
  if (comma == std::string_view::npos) return std::nullopt;
  std::string payload = percent_decoded(uri.substr(comma + 1));
  if (uri.substr(0, comma).ends_with(";base64")) return base64_decoded(payload);
  return payload;
}

std::optional<std::filesystem::path> local_file(std::string_view uri,
                                                const std::filesystem::path& folder) {
  if (is_data_uri(uri) || uri.find("://") != std::string_view::npos) return std::nullopt;
  const std::string decoded = percent_decoded(uri);
  std::string slashed = decoded;
  std::ranges::replace(slashed, '\\', '/');
  if (slashed.starts_with("//") || slashed.find('\0') != std::string::npos) return std::nullopt;
  for (const std::string& name : {decoded, std::string(uri), slashed}) {
    std::error_code ignored;
    if (exists(folder / name, ignored)) return folder / name;
  }
  return folder / decoded;
}

}  // namespace rigscale::gltf
