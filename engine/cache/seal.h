// What stands before geometry that leaves the process, on disk or in Redis. Little-endian.
#pragma once

#include <cstdint>
#include <span>

#include "engine/cache/key.h"

namespace rigscale::cache {

struct Seal {
  std::uint64_t magic = 0x0a0d'4553'4f50'5352;  // "RSPOSE\r\n"
  std::uint32_t version = 1;
  std::uint32_t by_worker = 0;
  Key key;
  std::uint64_t bytes = 0;
  Key checksum;  // of the bytes that follow

  bool operator==(const Seal&) const = default;
};
static_assert(sizeof(Seal) == 56);

inline Seal seal_for(Key key, std::span<const std::byte> payload, bool by_worker) {
  return {.by_worker = by_worker ? 1u : 0u,
          .key = key,
          .bytes = payload.size(),
          .checksum = hash_list(payload)};
}

// False for damage, another version, or an entry that was meant for another key.
inline bool is_intact(const Seal& seal, Key key, std::span<const std::byte> payload) {
  return seal == seal_for(key, payload, seal.by_worker == 1);
}

}  // namespace rigscale::cache
