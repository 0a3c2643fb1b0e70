#include "engine/draw/index/loader.h"

#include <utility>

namespace rigscale::draw {

Loader::Loader(std::function<Parcel(const LoadOrder&)> read)
    : read_(std::move(read)), thread_([this] { serve(); }) {}

Loader::~Loader() {
  {
    const std::scoped_lock lock(mutex_);
    dismissed_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::vector<Delivery> Loader::collect(std::vector<LoadOrder>& taken_back) {
  const std::scoped_lock lock(mutex_);
  taken_back.assign(orders_.begin(), orders_.end());
  orders_.clear();
  return std::exchange(arrived_, {});
}

void Loader::release(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  in_hand_ -= bytes;
  if (can_begin()) changed_.notify_all();
}

void Loader::order(std::deque<LoadOrder> orders, std::uint64_t limit_bytes) {
  if (orders.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    orders_ = std::move(orders);
    limit_ = limit_bytes;
  }
  changed_.notify_all();
}

void Loader::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !reading_ && !can_begin(); });
}

std::uint64_t Loader::peak_bytes() const {
  const std::scoped_lock lock(mutex_);
  return peak_;
}

bool Loader::can_begin() const {
  return !orders_.empty() && (in_hand_ == 0 || in_hand_ + orders_.front().bytes <= limit_);
}

void Loader::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return dismissed_ || can_begin(); });
    if (dismissed_) return;
    const LoadOrder order = orders_.front();
    orders_.pop_front();
    reading_ = true;
    lock.unlock();
    Parcel parcel;
    try {
      parcel = read_(order);
    } catch (const std::exception& error) {
      parcel.problem = error.what();
    }
    lock.lock();
    arrived_.push_back({order, std::make_shared<const Parcel>(std::move(parcel))});
    in_hand_ += arrived_.back().bytes();
    peak_ = std::max(peak_, in_hand_);
    reading_ = false;
    if (!can_begin()) changed_.notify_all();
  }
}

}  // namespace rigscale::draw
