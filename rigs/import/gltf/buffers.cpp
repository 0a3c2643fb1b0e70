#include "rigs/import/gltf/buffers.h"

#include <fmt/core.h>

#include "rigs/import/gltf/meshopt.h"
#include "rigs/import/gltf/uri.h"
#include "rigs/import/input_file.h"

namespace rigscale::gltf {

std::string_view Buffers::view(const Field& reference) {
  const std::uint32_t index = reference.index_into(root_["bufferViews"]);
  const Field view = root_["bufferViews"].at(index);
  const Field meshopt = meshopt_extension(view);
  if (!meshopt) return slice(view);
  if (!decoded_views_.contains(index)) {
    const std::string_view packed = slice(meshopt);
    const bool has_plain_copy = static_cast<bool>(view["buffer"].item_of(root_["buffers"])["uri"]);
    if (has_plain_copy && is_newer_meshopt(packed)) return slice(view);
    decoded_views_[index] = decode_meshopt(meshopt, packed, job_.memory);
  }
  return decoded_views_[index];
}

std::string_view Buffers::slice(const Field& range) {
  const std::string_view bytes = buffer(range["buffer"]);
  const std::uint64_t offset = range["byteOffset"].whole_or(0);
  const std::uint64_t length = range["byteLength"].whole();
  if (offset + length > bytes.size()) {
    range.reject(fmt::format("runs to byte {}, past the end of buffer {}, which has {} bytes.",
                             offset + length, range["buffer"].whole(), bytes.size()));
  }
  return bytes.substr(offset, length);
}

std::string_view Buffers::buffer(const Field& reference) {
  const std::uint32_t index = reference.index_into(root_["buffers"]);
  const Field buffer = root_["buffers"].at(index);
  const std::uint64_t length = buffer["byteLength"].whole();
  std::string_view bytes;
  if (!buffer["uri"].text_or("").empty()) {
    if (!buffers_.contains(index)) buffers_[index] = read_uri(buffer["uri"], length);
    bytes = buffers_[index];
  } else if (index == 0 && glb_binary_) {
    bytes = *glb_binary_;
  } else {
    buffer.reject("has no uri, and no GLB binary chunk holds its data.");
  }
  if (bytes.size() < length) {
    buffer.reject(fmt::format("is truncated: its byteLength is {}, but {} has {} bytes.", length,
                              is_data_uri(buffer["uri"].text_or("data:"))
                                  ? "its data"
                                  : fmt::format("'{}'", buffer["uri"].text()),
                              bytes.size()));
  }
  return bytes.substr(0, length);
}

std::string Buffers::read_uri(const Field& uri, std::uint64_t length) const {
  constexpr std::size_t kLongestShown = 200;
  // Enough to recognize a Git LFS pointer, however short the buffer.
  constexpr std::uint64_t kLeastRead = 64;
  const std::string_view text = uri.text();
  if (is_data_uri(text)) {
    job_.memory.charge(2.0 * text.size(), "an embedded buffer");
    auto bytes = decode_data_uri(text);
    if (!bytes) uri.reject("is a data URI whose base64 is not valid.");
    return std::move(*bytes);
  }
  const auto path = local_file(text, job_.path.parent_path());
  if (!path) {
    throw BadFile(fmt::format("{} is '{}', but buffers are never fetched from a network or by URL.",
                              uri.place(), text.substr(0, kLongestShown)),
                  "Put the data beside the file and name it by a relative path, or export a .glb.");
  }
  return read_bytes(*path, fmt::format("its buffer '{}'", path->string().substr(0, kLongestShown)),
                    job_.memory, std::max(length, kLeastRead));
}

}  // namespace rigscale::gltf
