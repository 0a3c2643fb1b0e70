// Reads a scene with assimp. For converter processes only: the library is loaded on first use, so
// that it costs other commands nothing, and neither it nor the scene is ever freed.
#pragma once

#include <assimp/scene.h>

#include <string_view>

#include "engine/math/math.h"

namespace rigscale::assimp {

// `extension` picks the reader, which can open no other file. The scene is in the file's own axes,
// with one node for each of the file's, and one vertex for each corner of a face. Throws BadFile,
// or std::runtime_error if assimp is not installed.
const aiScene& read_scene(std::string_view bytes, const char* extension);

inline Vec3 vec3_of(const aiVector3D& v) { return {v.x, v.y, v.z}; }
inline Affine affine_of(const aiMatrix4x4& m) {
  return {{{{m.a1, m.a2, m.a3, m.a4}, {m.b1, m.b2, m.b3, m.b4}, {m.c1, m.c2, m.c3, m.c4}}}};
}

}  // namespace rigscale::assimp
