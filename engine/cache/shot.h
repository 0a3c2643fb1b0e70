// The frames that a player is about to show, with the keys that each will ask for.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/cache/cached_rig.h"

namespace rigscale::cache {

class Shot {
 public:
  // One cue of one rig, however many frames and characters show it.
  struct Take {
    const CachedRig* rig;  // must outlive the shot
    Cue cue;
    std::vector<Key> keys;  // by unit
  };

  // Frames may come in any order, each once for every character.
  void add(std::size_t frame, const CachedRig& rig, const Cue& cue);

  const std::vector<Take>& takes() const { return takes_; }
  // For each frame, indices into takes().
  const std::vector<std::vector<std::uint32_t>>& frames() const { return frames_; }
  // The floats under each distinct key.
  const std::unordered_map<Key, std::size_t, KeyHash>& sizes() const { return sizes_; }
  // What all of it takes of a MemoryTier's budget.
  std::uint64_t memory_bytes() const { return memory_bytes_; }

 private:
  std::vector<Take> takes_;
  std::vector<std::vector<std::uint32_t>> frames_;
  std::unordered_map<Key, std::uint32_t, KeyHash> take_of_cue_;
  std::unordered_map<Key, std::size_t, KeyHash> sizes_;
  std::uint64_t memory_bytes_ = 0;
};

// When each key first reached the player, and from where. Any thread may use it.
class Arrivals {
 public:
  // `earlier` includes other players. `earlier_worker` was in the store before it was asked for.
  enum class Source : std::uint8_t { player, worker, earlier, earlier_worker };
  struct Arrival {
    std::chrono::steady_clock::time_point time;
    Source source;
  };

  void note(Key key, Source source);
  std::optional<Arrival> find(Key key) const;

 private:
  mutable std::mutex mutex_;
  std::unordered_map<Key, Arrival, KeyHash> arrivals_;
};

}  // namespace rigscale::cache
