// How the file of a rig says that its outputs look.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/draw/scene.h"
#include "engine/graph/graph.h"

namespace rigscale::scenes {

// Points are numbered as in the file. The engine reorders them, so use dress().
struct Costume {
  bool visible = true;
  Affine transform = Affine::identity();  // turns a file whose z is up
  std::optional<Vec3> color;
  draw::Attribute colors, uv;
  std::shared_ptr<const draw::TextureSource> texture;
  std::uint32_t points = 0;
  // The file's own polygons, creases or lines, if the output's triangles are not those.
  std::optional<draw::Topology> topology;
};

// By the name of the output.
using Costumes = std::map<std::string, Costume>;

// Puts the costume on the mesh and geometry of an output that has `points` points. The mesh's
// transform is multiplied from the right. What no longer fits after --resolution is left off.
void dress(const Costume& costume, const Topology& output, std::uint32_t points, draw::Mesh& mesh,
           draw::Geometry& geometry);

}  // namespace rigscale::scenes
