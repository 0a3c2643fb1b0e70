#include "engine/fill/lease.h"

#include <cmath>

namespace rigscale::fill {

Lease::Lease(Server server, Key worker, Terms terms)
    : server_(std::move(server)),
      worker_(worker),
      terms_(std::move(terms)),
      milliseconds_(std::to_string(std::llround(1000 * terms_.seconds))),
      thread_([this] { keep_renewing(); }) {}

Lease::~Lease() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Lease::hold(std::optional<Hold> pose) {
  const std::scoped_lock lock(mutex_);
  held_ = std::move(pose);
  held_since_ = std::chrono::steady_clock::now();
}

void Lease::keep_renewing() {
  using Seconds = std::chrono::duration<double>;
  std::optional<Redis> redis;
  for (bool last = false; !last;) {
    std::unique_lock lock(mutex_);
    const std::optional<Hold> held = held_;
    const Seconds age = std::chrono::steady_clock::now() - held_since_;
    last = stopping_;
    lock.unlock();
    if (held && age.count() > terms_.longest_pose_s && terms_.on_hang) terms_.on_hang();
    try {
      if (last) return redis ? leave(*redis, Roster::workers, {worker_}) : void();
      if (!redis) redis.emplace(server_);
      if (held) {
        redis->queue({"PEXPIRE", name_in_redis("claim", held->pose), milliseconds_});
        redis->queue({"XCLAIM", name_in_redis("requests", held->player), kGroup, hex_of(worker_),
                      "0", held->request, "JUSTID"});
      }
      enrol(*redis, Roster::workers, worker_, terms_.seconds);
    } catch (const RedisError& error) {
      // The worker's own connection meets the same trouble, and reports it.
      if (error.kind != RedisError::Kind::no_queue) redis.reset();
    }
    lock.lock();
    wake_.wait_for(lock, Seconds(std::min(terms_.seconds / 4, 0.5)), [&] { return stopping_; });
  }
}

}  // namespace rigscale::fill
