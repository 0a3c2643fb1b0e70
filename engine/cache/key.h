// 128-bit content hashes (XXH3). They tell honest data apart; they are no defence against forgery.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace rigscale::cache {

struct Key {
  std::uint64_t low = 0, high = 0;

  auto operator<=>(const Key&) const = default;
};

struct KeyHash {
  std::size_t operator()(const Key& key) const { return key.low; }
};

Key hash_bytes(const void* data, std::size_t size);

template <class List>
Key hash_list(const List& list) {
  return hash_bytes(list.data(), list.size() * sizeof(*list.data()));
}

// The order matters.
Key join(Key first, Key second);

Key random_key();

// Thirty-two hex digits.
std::string hex_of(Key key);
std::optional<Key> key_from_hex(std::string_view text);

class KeyHasher {
 public:
  KeyHasher();

  void add(Key key) { add_bytes(&key, sizeof key); }
  // The length is hashed too, so that neighbouring lists cannot trade items unnoticed.
  template <class List>
  void add_list(const List& list) {
    const std::uint64_t size = list.size();
    add_bytes(&size, sizeof size);
    add_bytes(list.data(), size * sizeof(*list.data()));
  }
  Key digest() const;

 private:
  void add_bytes(const void* data, std::size_t size);

  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace rigscale::cache
