// Writes rigs in the native format, so that reading one back gives the same graph, bit for bit.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "rigs/rig.h"

namespace rigscale {

class NativeWriter {
 public:
  // The rig must be valid. Without `use_binary`, even large arrays are written as text.
  NativeWriter(const Rig& rig, bool use_binary);

  // The same rig under another of its animations, or at rest.
  void add_take(const Rig& rig);

  // The large arrays, each once. May be empty.
  const std::string& binary() const { return binary_; }
  // The JSON, naming the file that binary() goes into.
  std::string with_companion(std::string_view name) const;
  // The JSON and then binary(), as one file.
  std::string with_chunk() const;

 private:
  class TakeWriter;

  // Where these bytes are in binary(), which gets them unless it has them already.
  std::size_t store(std::string_view bytes);

  bool use_binary_;
  std::string main_, takes_, binary_;
  std::unordered_map<std::size_t, std::size_t> offset_of_hash_;
};

}  // namespace rigscale
