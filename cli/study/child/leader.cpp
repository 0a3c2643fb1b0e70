#include "cli/study/child/leader.h"

#include <utility>

namespace rigscale::cli {

Leader::Leader() : thread_([this] { serve(); }) {}

Leader::~Leader() {
  {
    const std::scoped_lock lock(mutex_);
    dismissed_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Leader::start(const std::function<void()>& job) {
  {
    const std::scoped_lock lock(mutex_);
    job_ = &job;
  }
  changed_.notify_all();
}

std::exception_ptr Leader::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return job_ == nullptr; });
  return std::exchange(failure_, nullptr);
}

void Leader::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return job_ != nullptr || dismissed_; });
    if (job_ == nullptr) return;
    try {
      (*job_)();
    } catch (...) {
      failure_ = std::current_exception();
    }
    job_ = nullptr;
    changed_.notify_all();
  }
}

}  // namespace rigscale::cli
