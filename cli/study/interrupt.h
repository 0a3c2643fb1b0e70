// Turns the signals that ask a program to stop into a flag, so that a sweep can save its result and
// undo its changes on the way out.
#pragma once

namespace rigscale::cli {

// Catches SIGINT, SIGTERM, SIGQUIT, those that batch systems send as a time limit nears and, unless
// it is ignored as under nohup, SIGHUP. Ignores SIGPIPE, so that a closed terminal or pipe cannot
// cut the clean-up short.
void catch_interrupts();

bool interrupted();

}  // namespace rigscale::cli
