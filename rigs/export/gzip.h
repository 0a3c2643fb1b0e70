// Compresses a file's contents.
#pragma once

#include <string>
#include <string_view>

namespace rigscale {

std::string gzip(std::string_view contents);

}  // namespace rigscale
