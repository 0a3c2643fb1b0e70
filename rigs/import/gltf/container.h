// Finds the JSON and the binary chunk of a .gltf or .glb file.
#pragma once

#include <optional>
#include <string_view>

namespace rigscale::gltf {

struct Container {
  std::string_view json;
  std::optional<std::string_view> binary;
};

// The views point into `bytes`. Throws BadFile.
Container open_container(std::string_view bytes);

}  // namespace rigscale::gltf
