#include "rigs/import/gltf/container.h"

#include <fmt/core.h>

#include <bit>
#include <cstdint>
#include <cstring>

#include "rigs/import/limits.h"

namespace rigscale::gltf {
namespace {

static_assert(std::endian::native == std::endian::little, "glTF data is read in place");

constexpr std::size_t kHeaderBytes = 12;
constexpr std::size_t kChunkHeaderBytes = 8;

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

void require_bytes(std::string_view bytes, std::uint64_t needed, std::string_view what) {
  if (needed <= bytes.size()) return;
  throw BadFile(fmt::format("the file is truncated: {} needs {} bytes, but there are {}.", what,
                            needed, bytes.size()),
                "Copy or export it again.");
}

}  // namespace

Container open_container(std::string_view bytes) {
  if (!bytes.starts_with("glTF")) return {bytes, std::nullopt};
  require_bytes(bytes, kHeaderBytes, "a GLB header");
  if (word_at(bytes, 4) != 2) {
    throw BadFile(fmt::format("this is GLB version {}, and only 2 is read.", word_at(bytes, 4)),
                  "Export it again as glTF 2.0.");
  }
  require_bytes(bytes, word_at(bytes, 8), "the length in its GLB header");
  bytes = bytes.substr(0, word_at(bytes, 8));

  Container container;
  for (std::size_t at = kHeaderBytes; at + kChunkHeaderBytes <= bytes.size();) {
    const std::size_t start = at + kChunkHeaderBytes;
    const std::string_view type = bytes.substr(at + 4, 4);
    require_bytes(bytes, start + word_at(bytes, at), "a GLB chunk");
    const std::string_view chunk = bytes.substr(start, word_at(bytes, at));
    if (at == kHeaderBytes && type == "JSON") container.json = chunk;
    if (type == std::string_view("BIN\0", 4) && !container.binary) container.binary = chunk;
    at = start + chunk.size();
  }
  if (container.json.empty()) throw BadFile("the GLB does not start with a JSON chunk.");
  return container;
}

}  // namespace rigscale::gltf
