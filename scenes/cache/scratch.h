// Point caches that are made once, in the folder that lasts for a sweep.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "scenes/bytes.h"

namespace rigscale::scenes {

// The file that `key` stands for. If it is not there yet, `make` writes it under another name,
// which it is given, so that no run ever finds part of one.
Bytes made_once(const std::filesystem::path& scratch, std::string_view key,
                const std::function<void(const std::filesystem::path&)>& make);

}  // namespace rigscale::scenes
