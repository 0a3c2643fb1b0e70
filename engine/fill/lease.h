// A thread that keeps a worker on the roster, and the pose that it has in hand its own, for as long
// as the process lives and reaches Redis. When that ends, both lapse by themselves.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/fill/queue.h"

namespace rigscale::fill {

class Lease {
 public:
  struct Terms {
    double seconds = 5;
    // A pose held for longer than this is taken to hang, and `on_hang` is called from the thread.
    double longest_pose_s = 300;
    std::function<void()> on_hang;
  };
  struct Hold {
    Key player;
    std::string request;
    Key pose;
  };

  Lease(Server server, Key worker, Terms terms);
  ~Lease();

  // As Redis takes it.
  const std::string& milliseconds() const { return milliseconds_; }
  void hold(std::optional<Hold> pose);

 private:
  void keep_renewing();

  const Server server_;
  const Key worker_;
  const Terms terms_;
  const std::string milliseconds_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<Hold> held_;
  std::chrono::steady_clock::time_point held_since_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rigscale::fill
