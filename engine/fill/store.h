// Meshes and base rigs in Redis, under their keys, as sealed pieces of a few megabytes.
//
// Pieces expire, and nothing of the queue does, so Redis's volatile-* policies evict only them.
// Whatever the policy, a writer first deletes the pieces used longest ago to stay within a limit
// that is below the server's own. Everything throws RedisError.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/cache/key.h"
#include "engine/fill/redis.h"

namespace rigscale::fill {

using cache::Key;

struct Blob {
  Key key;
  std::size_t size;
  std::byte* data = nullptr;  // what to put, or where to get it
};

enum class Fetched : std::uint8_t { missing, damaged, from_player, from_worker };

std::vector<bool> are_stored(Redis& redis, std::span<const Blob> blobs);

// The limit is on all of the server's memory: `limit_bytes`, and at most three quarters of its
// maxmemory. If both are 0 it is 4 GB. Throws a RedisError of Kind::full if the blobs cannot fit.
void put_blobs(Redis& redis, std::span<const Blob> blobs, bool by_worker,
               std::uint64_t limit_bytes);

// Deletes the damaged ones.
std::vector<Fetched> get_blobs(Redis& redis, std::span<const Blob> blobs);

// Counts as a use.
void touch_blobs(Redis& redis, std::span<const Blob> blobs);
void remove_blobs(Redis& redis, std::span<const Blob> blobs);

}  // namespace rigscale::fill
