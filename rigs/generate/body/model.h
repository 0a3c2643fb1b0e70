// A model is one mesh of the character, made of patches. This gives models their resolution and
// turns them into vertices and triangles.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/nodes/deform/deformers.h"
#include "rigs/generate/body/loft.h"

namespace rigscale {

struct Model {
  std::string name;
  Vec3 color;   // linear
  float share;  // of the vertices, against the other models
  std::vector<Patch> patches;

  std::uint32_t vertices() const;
};

// A grid of nearly square quads with about that many vertices, or the smallest that has a shape.
Grid grid_for(const Patch& patch, float vertices);

// Sets the grid of every patch. The total is within half a ring of `vertices`, unless the smallest
// grids already hold more.
void fit_grids(std::span<Model* const> models, std::uint32_t vertices);

// Patch after patch, ring after ring.
Surface tessellate(const Model& model);

}  // namespace rigscale
