// Decodes PNG and JPEG. Every fault is a BadFile.
#pragma once

#include "engine/draw/texture.h"
#include "scenes/bytes.h"

namespace rigscale::scenes {

// A gigabyte of them: 16,384 each way.
inline constexpr std::uint64_t kMostTexels = std::uint64_t{1} << 28;

// Its texels, without decoding any.
std::uint64_t measure_image(const Bytes& bytes);
// Alpha is dropped.
draw::Image read_image(const Bytes& bytes);

draw::Image halved(draw::Image image, int halvings);

}  // namespace rigscale::scenes
