// The built-in scenes, named with their parameters as in "city:meshes=50000,seed=7".
#pragma once

#include <filesystem>
#include <memory>

#include "rigs/import/limits.h"
#include "rigs/presets/presets.h"
#include "scenes/set.h"

namespace rigscale::scenes {

std::vector<PresetInfo> list_scene_presets();

// Throws std::invalid_argument, suggesting the nearest name, for a mistyped parameter or value.
void check_scene_preset(std::string_view spec);

// The same parameters give the same set on every machine. Those that stream are written to
// `scratch` unless they are there. Throws BadFile if the scene would not fit the memory or the
// disk.
std::unique_ptr<Set> build_scene_preset(std::string_view spec, const std::filesystem::path& scratch,
                                        MemoryBudget& memory);

}  // namespace rigscale::scenes
