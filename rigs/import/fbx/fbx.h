// Imports FBX, binary or ASCII.
//
// assimp gives the hierarchy, meshes, skins and blend shapes. What its scene lacks or gets wrong is
// taken from the file's records: control points, in-between weights, dual-quaternion weights,
// transforms and curves.
#pragma once

#include "rigs/import/importer.h"

namespace rigscale {

bool is_fbx(std::string_view bytes);
Rig import_fbx(const ImportJob& job);

}  // namespace rigscale
