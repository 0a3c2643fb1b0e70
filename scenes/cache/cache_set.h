// The set that plays a point cache file. Meshes that change shape are read frame by frame.
#pragma once

#include "rigs/import/limits.h"
#include "scenes/bytes.h"
#include "scenes/source.h"

namespace rigscale::scenes {

bool is_point_cache(const Bytes& bytes);

// Where the geometry of meshes that never change shape is kept.
enum class StillMeshes : bool { in_memory, on_disk };

// Textures that the cache only names are sought from `folder`. Throws BadFile if the file's tables
// are damaged; a damaged mesh throws only when its geometry is asked for.
SceneFile open_point_cache(Bytes bytes, const std::filesystem::path& folder, StillMeshes still,
                           MemoryBudget& memory);

}  // namespace rigscale::scenes
