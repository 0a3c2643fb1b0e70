#include "scenes/cache/scratch.h"

#include <fmt/core.h>

#include "engine/graph/hasher.h"

namespace rigscale::scenes {

Bytes made_once(const std::filesystem::path& scratch, std::string_view key,
                const std::function<void(const std::filesystem::path&)>& make) {
  Hasher hasher;
  hasher.add_list(key);
  const std::filesystem::path path = scratch / fmt::format("{}.pcache", to_hex(hasher.digest()));
  if (!std::filesystem::exists(path)) {
    const std::filesystem::path draft = fmt::format("{}.{}", path.string(), ::getpid());
    try {
      make(draft);
      std::filesystem::rename(draft, path);
    } catch (const std::exception&) {
      std::error_code ignored;
      std::filesystem::remove(draft, ignored);
      throw;
    }
  }
  return Bytes::of_file(path);
}

}  // namespace rigscale::scenes
