// Prepares skins for dual quaternions, which hold no scale.
//
// A character is often scaled as a whole, for instance into other units. That stretch is applied to
// its points before they are skinned, and taken out of the palette.
#pragma once

#include <map>
#include <optional>

#include "rigs/import/model/hierarchy.h"

namespace rigscale::asset {

struct DualSkin {
  std::optional<Affine> stretch;
  std::vector<Affine> inverse_binds;  // for the stretched points
};

// One for each skin that has dual_shares. Warns of any scale that is left and will be ignored.
std::map<std::uint32_t, DualSkin> fit_dual_skins(const Model& model, const Hierarchy& hierarchy,
                                                 const std::vector<Track>& tracks,
                                                 std::vector<std::string>& warnings);

}  // namespace rigscale::asset
