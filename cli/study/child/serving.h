// What every kind of child process does before it measures.
#pragma once

#include <vector>

#include "cli/commands/command.h"
#include "cli/io/stopwatch.h"
#include "cli/study/child/run_setup.h"
#include "cli/study/protocol.h"
#include "probes/system/maybe.h"

namespace rigscale::cli {

// The options that child_arguments() writes, and the content that they name.
std::vector<Option> child_options();
Content read_child_content(const Arguments& arguments);

// Takes over kReportDescriptor, and leaves Ctrl-C to the parent. Throws std::invalid_argument if
// the process was started by hand.
void become_child(const Arguments& arguments);

// Unavailable, with the finished reason for skipping, if the machine cannot give a setting. Throws
// std::invalid_argument for an axis or a value that this build does not know.
probes::Outcome apply_axes(const RunRequest& request, RunSetup& setup);

// Tells the parent, a few times a second at most, that the run is getting somewhere.
class Heartbeat {
 public:
  void operator()();

 private:
  Stopwatch since_last_;
};

}  // namespace rigscale::cli
