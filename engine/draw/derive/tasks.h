// Derived data as a dependency graph of tasks, resolved on threads that the caller lends.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <vector>

namespace rigscale::draw {

using RangeBody = std::function<void(std::uint32_t begin, std::uint32_t end)>;
// Calls `body` for ranges that cover [0, count), perhaps at once. `item_ns` is a rough cost. A body
// may call it again.
using ForRanges = std::function<void(std::uint32_t count, float item_ns, const RangeBody& body)>;

inline void on_this_thread(std::uint32_t count, float /*item_ns*/, const RangeBody& body) {
  body(0, count);
}

class TaskGraph {
 public:
  // How many tasks stand before one on its longest path; kDone stands for data that is there.
  using Task = int;
  static constexpr Task kDone = -1;

  Task add(std::initializer_list<Task> inputs, std::function<void()> work);

  // Runs each task after its inputs, and forgets them all.
  void resolve(const ForRanges& parallel);

 private:
  std::vector<std::vector<std::function<void()>>> waves_;
};

}  // namespace rigscale::draw
