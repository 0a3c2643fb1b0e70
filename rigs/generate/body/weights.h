// Paints skin weights. They depend on where a vertex is, so meshes that overlap move together.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/nodes/deform/deformers.h"
#include "rigs/generate/anatomy.h"
#include "rigs/generate/body/model.h"

namespace rigscale {

inline constexpr std::uint32_t kInfluencesPerVertex = 4;

struct PaintedSkin {
  std::vector<int> palette;  // the influence behind each joint of `weights`, rising
  SkinWeights weights;
};

// `positions` holds the vertices of each patch's grid in turn; of a patch, only its binding, side
// and vertex count matter. A binding to "eye" is rigid. Weights sum to one, and the palette holds
// every joint that a binding names, at any resolution.
PaintedSkin paint_skin(const Anatomy& anatomy, std::span<const Patch> patches,
                       const std::vector<float>& positions);

}  // namespace rigscale
