// The built-in rigs, named with their parameters as in "hero:nodes=300000,seed=7".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rigs/rig.h"

namespace rigscale {

struct PresetParameter {
  std::string name, default_value, accepts, meaning;
};

struct PresetInfo {
  std::string name, description;
  std::vector<PresetParameter> parameters;
};

std::vector<PresetInfo> list_presets();

// Whether the text before any ':' is a preset's name.
bool is_preset(std::string_view spec);

// Parses and checks `spec` without building anything, and returns about how many bytes it takes at
// most to build, compile and evaluate one character. Throws std::invalid_argument, suggesting the
// nearest name, for a mistyped preset, parameter or value, or a size past the limits.
std::uint64_t check_preset(std::string_view spec, double resolution = 1);

// `resolution` multiplies the vertices. The same arguments give the same graph on every machine.
Rig build_preset(std::string_view spec, double resolution = 1);

}  // namespace rigscale
