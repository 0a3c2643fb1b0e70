#include "engine/cache/key.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <array>
#include <charconv>
#include <random>

namespace rigscale::cache {

Key hash_bytes(const void* data, std::size_t size) {
  const XXH128_hash_t hash = XXH3_128bits(data, size);
  return {hash.low64, hash.high64};
}

Key join(Key first, Key second) { return hash_list(std::array{first, second}); }

Key random_key() {
  std::random_device random;
  return hash_list(std::array{random(), random(), random(), random()});
}

std::string hex_of(Key key) { return fmt::format("{:016x}{:016x}", key.high, key.low); }

std::optional<Key> key_from_hex(std::string_view text) {
  constexpr std::size_t kHalf = 16;
  if (text.size() != 2 * kHalf || text.find_first_not_of("0123456789abcdef") != text.npos) {
    return std::nullopt;
  }
  Key key;
  const char* middle = &text[kHalf];
  std::from_chars(middle - kHalf, middle, key.high, 16);
  std::from_chars(middle, middle + kHalf, key.low, 16);
  return key;
}

KeyHasher::KeyHasher()
    : state_(XXH3_createState(), [](XXH3_state_s* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void KeyHasher::add_bytes(const void* data, std::size_t size) {
  XXH3_128bits_update(state_.get(), data, size);
}

Key KeyHasher::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {hash.low64, hash.high64};
}

}  // namespace rigscale::cache
