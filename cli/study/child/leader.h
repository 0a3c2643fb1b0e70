// A thread that runs one job at a time for the thread that owns it.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace rigscale::cli {

class Leader {
 public:
  Leader();
  ~Leader();

  // `job` must live until wait() has returned. Neither call allocates.
  void start(const std::function<void()>& job);
  // Gives what the job threw, if anything.
  std::exception_ptr wait();

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* job_ = nullptr;
  std::exception_ptr failure_;
  bool dismissed_ = false;
  std::thread thread_;
};

}  // namespace rigscale::cli
