#include "engine/check/interrupter.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

// Older versions of glibc lack the name that the manual gives this field.
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

namespace rigscale::check {
namespace {

constexpr std::uint32_t kLeastGapNs = 10'000, kMostGapNs = 1'000'000;
constexpr std::uint32_t kMostHoldNs = 60'000;

void mask_signal(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGRTMIN);
  pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

Interrupter::Interrupter(const ThreadRecord& thread, std::atomic<std::uint64_t>& count,
                         std::uint64_t enough, std::uint64_t seed)
    : thread_(thread), count_(count), enough_(enough), random_(seed), gap_ns_(kLeastGapNs) {
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMIN;
  event.sigev_value.sival_ptr = this;
  event.sigev_notify_thread_id = gettid();
  if (sigaction(SIGRTMIN, &action, nullptr) != 0 ||
      timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a timer");
  }
  mask_signal(SIG_UNBLOCK);
  arm();
}

Interrupter::~Interrupter() {
  mask_signal(SIG_BLOCK);
  timer_delete(timer_);
}

void Interrupter::on_signal(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_TIMER) return;
  const int saved_errno = errno;
  static_cast<Interrupter*>(info->si_value.sival_ptr)->interrupt();
  errno = saved_errno;
}

void Interrupter::interrupt() {
  if (thread_.inside.load(std::memory_order_relaxed)) {
    const timespec hold{0, 1 + random_.below(kMostHoldNs)};
    nanosleep(&hold, nullptr);
    ++count_;
  }
  // Back off while no node finishes: the node is long, or signals here cost more than the gap.
  const std::uint64_t runs = thread_.runs.load(std::memory_order_relaxed);
  gap_ns_ = std::clamp(runs == runs_seen_ ? gap_ns_ * 2 : gap_ns_ / 2, kLeastGapNs, kMostGapNs);
  runs_seen_ = runs;
  if (count_ < enough_) arm();
}

void Interrupter::arm() {
  const itimerspec once{.it_value = {0, gap_ns_ + random_.below(gap_ns_)}};
  timer_settime(timer_, 0, &once, nullptr);
}

}  // namespace rigscale::check
