// One mapping of a fixed size, handed out in 64-byte aligned stretches. Any thread may use it.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <set>

namespace rigscale::cache {

class Arena {
 public:
  // Reserves the addresses only. Throws std::bad_alloc.
  explicit Arena(std::size_t bytes);
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  std::size_t capacity() const { return capacity_; }

  // Has the system supply the first `bytes` now. Call it before the first take().
  void touch(std::size_t bytes);

  // `bytes` is a positive multiple of 64. Null if no free stretch is that long.
  std::byte* take(std::size_t bytes);
  void give_back(std::byte* start, std::size_t bytes);

 private:
  void add_free(std::size_t offset, std::size_t bytes);
  void remove_free(std::size_t offset, std::size_t bytes);

  std::size_t capacity_;
  std::byte* memory_ = nullptr;
  std::mutex mutex_;
  std::map<std::size_t, std::size_t> free_by_offset_;
  std::set<std::pair<std::size_t, std::size_t>> free_by_size_;
};

}  // namespace rigscale::cache
