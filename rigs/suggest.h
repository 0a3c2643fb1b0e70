// Helps with a mistyped name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rigscale {

// "Did you mean 'hero'? " if one of `choices` is close to `typed`, then "Choose from: a, b, c.",
// cut short if there are many.
std::string suggest(std::string_view typed, const std::vector<std::string>& choices);

}  // namespace rigscale
