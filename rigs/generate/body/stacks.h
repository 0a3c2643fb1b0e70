// The deformer stacks of the character, one function for each department.
#pragma once

#include <array>
#include <cstdint>

#include "rigs/generate/body/figure.h"
#include "rigs/generate/body/rigger.h"

namespace rigscale {

void rig_face(Rigger& rigger, const Face& face);

// The meshes that garments are wrapped to, as they are before their delta mush. That is a fraction
// of a garment's thickness from the final skin, and lets the two be worked on side by side.
struct Mannequin {
  Stack torso;
  std::array<Stack, 2> arms;
};

Mannequin rig_body(Rigger& rigger, const Figure& figure);
void rig_clothing(Rigger& rigger, const Figure& figure, const Mannequin& mannequin);

// How many vertices rig_hair() makes for a budget of `vertices`, the scalp aside.
std::uint32_t hair_vertices(std::uint32_t vertices);
void rig_hair(Rigger& rigger, const Model& scalp, std::uint32_t vertices);
// The hairstyle alone, in strands of `points` with tangents, on a palette of every joint.
void rig_dense_hair(Rigger& rigger, std::uint32_t strands, std::uint32_t points);

}  // namespace rigscale
