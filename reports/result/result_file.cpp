// Reads a saved result from a file or a pipe.
#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "reports/result/result.h"
#include "reports/text/escape.h"

namespace rigscale::reports {
namespace {

constexpr std::size_t kLargestFileBytes = std::size_t{1} << 30;

[[noreturn]] void refuse(const std::filesystem::path& file, const std::string& problem) {
  throw std::invalid_argument(
      fmt::format("{}: {}.\nGive a result saved by `rigscale sweep RIG -o RESULT.json`.",
                  printable(file.string()), printable(problem)));
}

std::string read_bytes(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (stream.read(block.data(), block.size()) || stream.gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(stream.gcount()));
    if (bytes.size() > kLargestFileBytes) refuse(file, "the file is over the limit of 1 GiB");
  }
  if (!stream.eof()) refuse(file, fmt::format("cannot read it: {}", std::strerror(errno)));
  return bytes;
}

// Windows shells write UTF-16 with a byte-order mark when output is redirected to a file.
nlohmann::json parse_json(const std::string& bytes) {
  const bool little_endian = bytes.starts_with("\xff\xfe");
  if (!little_endian && !bytes.starts_with("\xfe\xff")) return nlohmann::json::parse(bytes);
  std::u16string units;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const auto low = static_cast<unsigned char>(bytes[little_endian ? i : i + 1]);
    const auto high = static_cast<unsigned char>(bytes[little_endian ? i + 1 : i]);
    units += static_cast<char16_t>(high << 8 | low);
  }
  return nlohmann::json::parse(units);
}

}  // namespace

Result read_result(const std::filesystem::path& file) {
  const std::string bytes = read_bytes(file);
  if (bytes.find_first_not_of(" \t\r\n") == std::string::npos) refuse(file, "the file is empty");
  if (bytes.starts_with("version https://git-lfs")) {
    refuse(file, "this is a Git LFS pointer; `git lfs pull` fetches the file itself");
  }
  if (bytes.starts_with("\x1f\x8b")) refuse(file, "the file is compressed; gunzip it first");

  nlohmann::json document;
  try {
    document = parse_json(bytes);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    const std::string_view without_code = message.substr(message.find("] ") + 2);
    refuse(file, fmt::format("not JSON, or cut short ({})", elide(without_code, 160)));
  }
  return parse_result(document, file.string());
}

}  // namespace rigscale::reports
