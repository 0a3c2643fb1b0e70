// A texture with its mipmaps as one run of words, which a shader filters by hand.
//
// The software driver has no bindless textures. This way any number of UV and Ptex textures are
// drawn in one call, and share one budget with the geometry.
//
// The first four words are the number of images, the two wraps and zero. Then each image has four:
// its width, its height, its number of levels, and where the list of its levels' offsets is.
// Offsets count from the start.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/draw/texture.h"

namespace rigscale::draw {

// Throws std::runtime_error if there is no image, or one's size is not that of its texels.
std::vector<std::uint32_t> pack_texture(std::vector<Image> images, Wraps wraps);

}  // namespace rigscale::draw
