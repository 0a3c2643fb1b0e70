// Geometry in a folder, within a budget: one sealed file for each key, named KEY.pose.
//
// Any number of processes may share the folder. A file appears whole, by renaming, and they keep
// one count of the bytes in a locked file. Nothing here throws once the folder is open: trouble
// is a miss or an entry not kept, and a warning. Files of other names are never touched.
// One thread at a time may use a tier.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>

#include "engine/cache/key.h"

namespace rigscale::cache {

class DiskTier {
 public:
  struct Figures {
    std::uint64_t read_bytes = 0, written_bytes = 0, evictions = 0, damaged = 0;
  };

  // Makes the folder if need be. Throws std::filesystem::filesystem_error if it cannot.
  DiskTier(std::filesystem::path folder, std::uint64_t budget_bytes);

  // What was used before this is evicted, the oldest first, to make room. What is used after it is
  // not, since a loop longer than the budget would then never hit: new entries are declined.
  void begin_shot();

  bool contains(Key key) const;
  // False on a miss, and `floats` may then hold anything.
  bool read(Key key, std::span<float> floats);
  // False if it is not kept.
  bool write(Key key, std::span<const float> floats);
  void remove(Key key);
  // Writes the entry out and takes it from the system's page cache, so that the next read is the
  // device's. `wait` false only starts the writing, which lets many entries go out together.
  void flush(Key key, bool wait) const;

  const Figures& figures() const { return figures_; }
  // Each kind of trouble, once.
  const std::set<std::string>& warnings() const { return warnings_; }

 private:
  std::filesystem::path path_of(Key key) const;
  // Adds to the shared count, which may first take evictions. False if that would pass the budget.
  bool account(std::int64_t bytes, bool recount = false);
  // Evicts until at most `goal` bytes are left, if it may, and returns how many are.
  std::uint64_t trim(std::uint64_t goal, std::uint64_t unless_within);
  void warn_unwritable(int error);

  std::filesystem::path folder_;
  std::uint64_t budget_bytes_;
  std::filesystem::file_time_type shot_began_ = std::filesystem::file_time_type::max();
  bool nothing_to_evict_ = false;
  Figures figures_;
  std::set<std::string> warnings_;
};

}  // namespace rigscale::cache
