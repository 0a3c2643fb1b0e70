// Puts together one FBX mesh from assimp's view of it and the file's.
#pragma once

#include <assimp/mesh.h>

#include <unordered_map>
#include <vector>

#include "rigs/import/fbx/document.h"
#include "rigs/import/model/conversion.h"

namespace rigscale::fbx {

struct PlacedMesh {
  const aiMesh* mesh;
  const Object* geometry;
  const Object* owner;  // the Model
  std::uint32_t node;
};

using NodeOfModel = std::unordered_map<const Object*, std::uint32_t>;

// Gives the node its mesh, skin and morph weights at rest.
void add_mesh(const PlacedMesh& placed, const NodeOfModel& node_of, asset::Model& model,
              asset::Omissions& omissions);

// The blend shape channels of a Geometry, in the order of its morph weights.
std::vector<const Object*> shape_channels(const Object& geometry);

// A channel's DeformPercent, to a morph weight.
inline constexpr float kPerPercent = 0.01f;

}  // namespace rigscale::fbx
