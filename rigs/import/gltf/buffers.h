// The bytes behind a glTF document's buffer views, read or decompressed when first asked for.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "rigs/import/importer.h"
#include "rigs/import/json_field.h"

namespace rigscale::gltf {

// The job and the document must outlive it. Every fault is a BadFile.
class Buffers {
 public:
  Buffers(const ImportJob& job, Field root, std::optional<std::string_view> glb_binary)
      : job_(job), root_(std::move(root)), glb_binary_(glb_binary) {}

  // The buffer view whose index is the value of `reference`. Valid while this object lives.
  std::string_view view(const Field& reference);

 private:
  std::string_view buffer(const Field& reference);
  std::string read_uri(const Field& uri, std::uint64_t length) const;
  // The bytes that an object's buffer, byteOffset and byteLength name.
  std::string_view slice(const Field& range);

  const ImportJob& job_;
  Field root_;
  std::optional<std::string_view> glb_binary_;
  std::map<std::uint32_t, std::string> buffers_, decoded_views_;
};

}  // namespace rigscale::gltf
