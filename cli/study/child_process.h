// Starts the child of one run and waits for its report. The child cannot outlive this process.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "cli/study/protocol.h"

namespace rigscale::cli {

struct ChildOptions {
  // This names the running build even if its file is replaced meanwhile.
  std::string executable = "/proc/self/exe";
  std::map<std::string, std::string> environment;  // laid over this process's
  double patience_s = 0;                           // a child silent for this long is killed
  std::function<void()> on_tick;                   // called a few times a second
};

// How long to wait for a step that should take `expected_s` before calling it a hang.
double patience_for(double expected_s);

// A crash, a hang or an interrupt gives a failed report that keeps any description already sent.
// What the child prints is shown only in the reason for a failure.
RunReport run_in_child(const RunRequest& request, const ChildOptions& options);

}  // namespace rigscale::cli
