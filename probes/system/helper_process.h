// A forked process that cannot outlive this one, print to its terminal, repin it or crash it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "probes/system/descriptor.h"

namespace rigscale::probes {

// One end of a connection that carries lines of text.
class LineChannel {
 public:
  explicit LineChannel(Descriptor socket = {}) : socket_(std::move(socket)) {}

  // False if the other end has gone.
  bool send(const std::string& line);

  // The next line, without its end. Empty if none came within `wait`, or if closed().
  std::optional<std::string> receive(std::chrono::milliseconds wait);
  bool closed() const { return closed_ && pending_.empty(); }

  int descriptor() const { return socket_.get(); }

 private:
  Descriptor socket_;
  std::string pending_;
  bool closed_ = false;
};

// Create it on a thread that outlives it: the kernel signals the helper when that thread ends.
// Throws std::system_error if no process can be started.
class HelperProcess {
 public:
  // Runs `work` in the helper. Unless `work` only makes system calls, the caller must have no
  // other threads. `stop_signal` ends the helper; SIGKILL follows if it does not.
  explicit HelperProcess(const std::function<void(LineChannel&)>& work, int stop_signal = SIGKILL);
  HelperProcess(const HelperProcess&) = delete;
  ~HelperProcess();

  LineChannel& channel() { return channel_; }
  pid_t id() const { return id_; }

 private:
  pid_t id_ = -1;
  int stop_signal_;
  LineChannel channel_;
};

}  // namespace rigscale::probes
