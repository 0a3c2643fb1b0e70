// The options of the pose cache, checked by the parent and read again by each run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/play/options.h"

namespace rigscale::cli {

// Tells a run where the Redis is that was started for it.
inline constexpr const char* kPrivateQueueVariable = "RIGSCALE_PRIVATE_QUEUE";

struct CacheSettings {
  std::optional<std::uint64_t> memory_bytes;  // empty for half of what is available
  std::uint64_t disk_bytes = std::uint64_t{10} << 30;
  std::optional<std::string> folder, queue;  // empty for private ones
  std::uint64_t queue_bytes = 0;             // 0 leaves it to fill::put_blobs
  double head_start_s = 20;
  double link_gbit_s = 10;
};

// Throws std::invalid_argument.
CacheSettings read_cache_settings(const PlayOptions& options);

}  // namespace rigscale::cli
