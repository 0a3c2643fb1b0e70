// Starts the child of one run and waits for its report. The child cannot outlive this process.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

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

// A child that stays, takes lines on its standard input and answers on kReportDescriptor. It is
// killed when this is destroyed.
class Conversation {
 public:
  // `words` follow the executable's name. ChildOptions::patience_s is not used.
  Conversation(const std::vector<std::string>& words, ChildOptions options);
  ~Conversation();

  void say(const std::string& line);

  // The next line that is not empty. After a crash, an interrupt or `patience_s` of silence, it
  // ends the child and throws std::runtime_error with the reason.
  std::string hear(double patience_s);

  // Stops all of the child's threads until the next say().
  void freeze();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rigscale::cli
