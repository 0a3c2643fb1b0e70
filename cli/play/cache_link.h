// What a player and a worker must do alike to work together.
#pragma once

#include <string>
#include <vector>

#include "cli/commands/command.h"
#include "engine/cache/base_rig.h"
#include "engine/fill/redis.h"
#include "engine/plugins/loader.h"

namespace rigscale::cli {

Option password_option();
// Puts the content of --password-file in the environment, where server_at() finds it, in this
// process and in those that it starts. Throws std::invalid_argument.
void take_password(const Arguments& arguments);
// Throws std::invalid_argument.
fill::Server server_at(const std::string& url);

cache::PluginHashes hash_plugins(const std::vector<std::string>& libraries);

// A base rig travels in the native format, which is data only.
std::string write_base_rig(const Graph& base);
// Opens no file. Throws std::invalid_argument.
Graph read_base_rig(std::string_view document, const PluginTypes& plugins,
                    std::uint64_t memory_bytes);

}  // namespace rigscale::cli
