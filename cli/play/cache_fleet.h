// A fleet on this machine, for the length of one run.
#pragma once

#include "cli/study/axes/axis.h"

namespace rigscale::cli {

// Starts a private Redis unless there is a --queue, starts the workers, and waits until they have
// enrolled. They all end with the launch's guards, or with this process.
Outcome start_local_fleet(int workers, const Content& content, Launch& launch);

}  // namespace rigscale::cli
