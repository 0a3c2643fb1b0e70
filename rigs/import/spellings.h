// How files spell the values of enumerations, in the order of each.
#pragma once

#include <array>
#include <string_view>

namespace rigscale {

inline constexpr std::array<std::string_view, 3> kSafetyNames{"safe", "per-type", "exclusive"};
inline constexpr std::array<std::string_view, 5> kMotionNames{"none", "animation", "seeded",
                                                              "preset", "replayed"};

}  // namespace rigscale
