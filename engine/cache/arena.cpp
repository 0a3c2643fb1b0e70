#include "engine/cache/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace rigscale::cache {

Arena::Arena(std::size_t bytes) : capacity_(bytes) {
  if (bytes == 0) return;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);
  memory_ = static_cast<std::byte*>(memory);
  add_free(0, bytes);
}

Arena::~Arena() {
  if (memory_ != nullptr) munmap(memory_, capacity_);
}

void Arena::touch(std::size_t bytes) {
  constexpr std::size_t kSmallestPage = 4096;
  for (std::size_t offset = 0; offset < std::min(bytes, capacity_); offset += kSmallestPage) {
    memory_[offset] = std::byte{0};
  }
}

std::byte* Arena::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto best = free_by_size_.lower_bound({bytes, 0});
  if (best == free_by_size_.end()) return nullptr;
  const auto [size, offset] = *best;
  remove_free(offset, size);
  if (size > bytes) add_free(offset + bytes, size - bytes);
  return memory_ + offset;
}

void Arena::give_back(std::byte* start, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  std::size_t offset = start - memory_;
  if (const auto after = free_by_offset_.find(offset + bytes); after != free_by_offset_.end()) {
    bytes += after->second;
    remove_free(after->first, after->second);
  }
  if (auto before = free_by_offset_.lower_bound(offset); before != free_by_offset_.begin()) {
    const auto [earlier, size] = *--before;
    if (earlier + size == offset) {
      remove_free(earlier, size);
      offset = earlier;
      bytes += size;
    }
  }
  add_free(offset, bytes);
}

void Arena::add_free(std::size_t offset, std::size_t bytes) {
  free_by_offset_.emplace(offset, bytes);
  free_by_size_.emplace(bytes, offset);
}

void Arena::remove_free(std::size_t offset, std::size_t bytes) {
  free_by_offset_.erase(offset);
  free_by_size_.erase({bytes, offset});
}

}  // namespace rigscale::cache
