// Decodes buffer views under EXT_meshopt_compression or KHR_meshopt_compression.
#pragma once

#include <string>
#include <string_view>

#include "rigs/import/json_field.h"

namespace rigscale::gltf {

// Absent if the view is not compressed.
Field meshopt_extension(const Field& view);

// Whether `packed` is a version of the vertex stream that the installed library cannot decode.
bool is_newer_meshopt(std::string_view packed);

// Throws BadFile.
std::string decode_meshopt(const Field& extension, std::string_view packed, MemoryBudget& memory);

}  // namespace rigscale::gltf
