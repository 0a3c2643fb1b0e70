// How the commands ask for a replay, and how they say what is real and what is stand-in work.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/commands/command.h"
#include "cli/io/console.h"
#include "rigs/load.h"

namespace rigscale::cli {

// --costs, --reverse-edges and --collapse-cycles: their help, their values, and the words again.
std::vector<Option> replay_options();
ReplayOptions read_replay_options(const Arguments& arguments);
std::vector<std::string> replay_words(const ReplayOptions& replay);

// For the rigs of one scene: counts are summed, and each share is the largest of any rig.
Work scene_work(std::span<const Rig> rigs);

// The `work` object of a result, and the same again. Absent fields keep their defaults.
Json work_json(const Work& work);
Work read_work(const Json& object);

}  // namespace rigscale::cli
