#include "engine/model/machine.h"

#include <algorithm>
#include <cmath>

namespace rigscale::model {

double Curve::at(double count) const {
  const auto after = std::ranges::lower_bound(points, count, {}, &std::pair<double, double>::first);
  if (after == points.begin()) return after->second;
  if (after == points.end()) return points.back().second;
  const auto [from, value] = *(after - 1);
  return std::lerp(value, after->second, (count - from) / (after->first - from));
}

Overheads Overheads::scaled(double factor) const {
  return {frame_ns * factor, task_ns * factor, loop_ns * factor, range_ns * factor,
          steal_ns * factor, spin_ns,          wake_ns * factor, input_ns * factor};
}

Overheads usual_overheads() {
  return {.frame_ns = 500,
          .task_ns = 200,
          .loop_ns = 600,
          .range_ns = 100,
          .steal_ns = 800,
          .spin_ns = 100'000,
          .wake_ns = 30'000,
          .input_ns = 10};
}

int Machine::cores() const {
  int count = 0;
  for (const CoreGroup& group : groups) count += group.cores;
  return count;
}

int Machine::hardware_threads() const {
  int count = 0;
  for (const CoreGroup& group : groups) count += group.cores * group.threads_per_core;
  return count;
}

std::vector<Seat> seat_threads(const Machine& machine, int threads) {
  const bool compact = machine.placement == Placement::compact;
  std::vector<Seat> cores;
  int most_threads = 1;
  for (const CoreGroup& group :
       machine.groups.empty() ? std::vector{CoreGroup{threads}} : machine.groups) {
    most_threads = std::max(most_threads, group.threads_per_core);
    for (int core = 0; core < group.cores; ++core) {
      const int node =
          compact ? core * machine.memory_nodes / group.cores : core % machine.memory_nodes;
      cores.push_back({static_cast<int>(cores.size()), node, group.speed, group.threads_per_core});
    }
  }
  std::vector<Seat> seats;
  if (compact) {
    for (const Seat& core : cores) seats.insert(seats.end(), core.core_threads, core);
  } else {
    for (int sibling = 0; sibling < most_threads; ++sibling) {
      std::ranges::copy_if(cores, std::back_inserter(seats),
                           [&](const Seat& core) { return sibling < core.core_threads; });
    }
  }
  seats.resize(threads);
  return seats;
}

}  // namespace rigscale::model
