// What fuzz targets share. A target is NAME_fuzz.cpp, which defines fuzz_one(), and at least one
// small input in seeds/NAME. A line "// Samples: GLOB..." in it adds seeds from the sample files.
#pragma once

#include <string_view>

#include "rigs/import/importer.h"

namespace rigscale::fuzz {

// May throw std::invalid_argument, which is how bad input is refused. Anything else is a finding.
void fuzz_one(std::string_view bytes, MemoryBudget& memory);

// Imports `bytes` as a file with nothing beside it, and plays the rig.
void import_and_play(Rig (*import)(const ImportJob&), std::string_view bytes, MemoryBudget& memory);

// Validates and compiles the rig, then evaluates one frame unless that would take long.
void play(const Rig& rig);

}  // namespace rigscale::fuzz
