// The poser of --cache memory, disk and shared. docs/cache.md describes the passes that it plays.
#pragma once

#include "cli/play/poser.h"

namespace rigscale::cli {

// The cast must have its graphs, and the scenario must be possible.
probes::Maybe<std::unique_ptr<Poser>> make_cached_poser(const PoserJob& job);

}  // namespace rigscale::cli
