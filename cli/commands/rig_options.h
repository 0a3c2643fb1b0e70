// What the commands that take one RIG share: its options, loading, compiling and warnings.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/commands/command.h"
#include "engine/compile/program.h"
#include "rigs/load.h"

namespace rigscale::cli {

Operands rig_operand();

// --animation, --resolution, --plugin and those of replay.h, followed by the command's `own`.
std::vector<Option> rig_options(const std::vector<Option>& own);

LoadOptions load_options(const Arguments& arguments, DefaultMotion motion);

// Loads the operand within the memory available, and prints the rigs' warnings.
LoadedRigs load_operand(const Arguments& arguments, DefaultMotion motion);

// For one thread and the best instruction set.
std::shared_ptr<const Program> compile_rig(const Rig& rig, bool fuse = true);

// Throws std::invalid_argument unless that much more memory is available.
void require_memory(const Rig& rig, double bytes);

// In a scene of several rigs, the rig's name and ':', which then starts the names of its controls,
// outputs and nodes. A rig named twice gets '#' and its place as well. Otherwise empty.
std::string name_prefix(const LoadedRigs& loaded, std::size_t rig);

// Each starts with its rig's name_prefix.
std::vector<std::string> all_warnings(const LoadedRigs& loaded);

}  // namespace rigscale::cli
