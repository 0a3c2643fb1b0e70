// A thread that reads from disk, most urgent first, and never has more than a limit in hand.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "engine/draw/index/parcel.h"

namespace rigscale::draw {

struct LoadOrder {
  std::uint32_t asset;
  int halvings;
  std::uint64_t bytes;  // expected
};

struct Delivery {
  LoadOrder order;
  std::shared_ptr<const Parcel> parcel;

  std::uint64_t bytes() const { return 4 * parcel->words.size(); }
};

class Loader {
 public:
  // `read` runs on the loader's thread. What it throws becomes the parcel's problem.
  explicit Loader(std::function<Parcel(const LoadOrder&)> read);
  ~Loader();

  // Takes back the orders that have not been begun, and returns what has arrived. Its bytes stay in
  // hand until they are released.
  std::vector<Delivery> collect(std::vector<LoadOrder>& taken_back);
  void release(std::uint64_t bytes);
  void order(std::deque<LoadOrder> orders, std::uint64_t limit_bytes);

  // Until it has nothing to do, or no room to do it.
  void wait();

  // The most that has been in hand.
  std::uint64_t peak_bytes() const;

 private:
  bool can_begin() const;
  void serve();

  std::function<Parcel(const LoadOrder&)> read_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<LoadOrder> orders_;
  std::vector<Delivery> arrived_;
  std::uint64_t limit_ = 0, in_hand_ = 0, peak_ = 0;
  bool reading_ = false, dismissed_ = false;
  std::thread thread_;
};

}  // namespace rigscale::draw
