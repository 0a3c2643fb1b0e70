// Imports COLLADA.
//
// assimp gives the hierarchy, meshes, skins and the animation of transforms. It drops a mesh that
// has both a morph and a skin, and mistakes morph weights, so morphs are taken from the XML.
#pragma once

#include "rigs/import/importer.h"

namespace rigscale {

bool is_collada(std::string_view bytes);
Rig import_collada(const ImportJob& job);

}  // namespace rigscale
