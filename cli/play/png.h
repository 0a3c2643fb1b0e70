// Pictures as files, and as text for a result.
#pragma once

#include <string>
#include <string_view>

#include "engine/draw/texture.h"

namespace rigscale::cli {

// Eight-bit RGB.
std::string to_png(const draw::Image& image);

std::string to_base64(std::string_view bytes);

}  // namespace rigscale::cli
